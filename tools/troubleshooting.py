"""The troubleshooting page, from the doctor's codes."""

from __future__ import annotations

from ansible_collections.nodefit.autoscaler.plugins.module_utils._diagnosis.codes.catalog import TOPICS

INTRODUCTION = """\
<!-- Generated from plugins/module_utils/_diagnosis/codes by `make generate`. -->
# Troubleshooting

Every finding of [the doctor](doctor.md) has one of these codes. The severity is the usual one: a finding is milder
where it does no harm yet, and as grave as the worst of its consequences. Its own fix names the permission, flag or
tag. Findings with a code under "Explains" are folded under it.
"""


def troubleshooting_page() -> str:
    lines = [INTRODUCTION]
    for topic, codes in TOPICS.items():
        lines += [f"## {topic}", "", "| Code | Severity | Cause | Fix | Explains |", "|---|---|---|---|---|"]
        for name, code in codes.items():
            explains = ", ".join(f"`{each}`" for each in code.leads_to)
            fix = code.fix.replace("|", "\\|").replace("\n", "<br>")
            lines.append(f"| `{name}` | {code.severity} | {code.cause} | {fix} | {explains} |")
        lines.append("")
    return "\n".join(lines)
