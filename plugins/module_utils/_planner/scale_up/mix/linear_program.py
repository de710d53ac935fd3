"""The linear program of a packing, on HiGHS: how many of each node to take, so that every pod has room."""

from __future__ import annotations

from ...scheduler.arrays import Array, np

# One thread gives the same answer every time. The primal simplex method goes on from its last answer as columns come.
_OPTIONS: dict[str, int | str] = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",
    "solver": "simplex",
    "simplex_strategy": 4,
}
# Far above the cost of leaving out every pod of a node.
_BREACH = 1e5


class LinearProgram:
    def __init__(self) -> None:
        from highspy import Highs

        self._highs = Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)

    def start(self, wanted: Array, penalty: Array, allowance: Array) -> None:
        """A pod may be left out for its `penalty`, and a limit passed for much more, so there is always an answer."""
        self._pods, self._rows = len(wanted), len(wanted) + len(allowance)
        lower, upper = np.full(self._rows, -np.inf), np.full(self._rows, np.inf)
        lower[: self._pods], upper[self._pods :] = wanted, allowance
        self._highs.clearModel()
        self._highs.addRows(self._rows, lower, upper, 0, [], [], np.zeros(0))
        slack = np.eye(self._rows)
        self.add(np.append(penalty, np.full(len(allowance), _BREACH)), slack[:, : self._pods], -slack[:, self._pods :])

    def add(self, costs: Array, loads: Array, usage: Array) -> None:
        """Adds a column for each node, from its pods by row and what it uses of each limit."""
        matrix, count = np.hstack((loads, usage)), len(costs)
        columns, rows = matrix.nonzero()
        starts = columns.searchsorted(np.arange(count))
        bounds = np.zeros(count), np.full(count, np.inf)
        self._highs.addCols(count, costs, *bounds, len(rows), starts, rows, matrix[columns, rows])

    def solve(self) -> tuple[float, Array, Array, Array]:
        """The least cost, how many of each node it takes, what each pod is worth, and the charge for each limit."""
        self._highs.run()
        solution = self._highs.getSolution()
        amounts, duals = np.array(solution.col_value[self._rows :]), np.array(solution.row_dual)
        return self._highs.getObjectiveValue(), amounts, duals[: self._pods].clip(0), -duals[self._pods :]
