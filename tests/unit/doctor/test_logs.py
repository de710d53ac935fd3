import gzip
import json
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._diagnosis.findings import fold
from ansible_collections.nodefit.autoscaler.plugins.module_utils._diagnosis.logs.reader import LogReader
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.doctor.run import doctor
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.doctor import DoctorOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main

from .messages import AWS_FATAL, CALL_FAILURES, FAULTS, HEALTHY, HINTS, WRAPPERS, forbidden, unauthorized

STACK = "goroutine 71 [select]:\nk8s.io/klog/v2.stacks(0x1)\n\t/go/src/k8s.io/klog/v2/klog.go:1038 +0x8a\n\n"


def klog(entry):
    return f"{entry[0]}0502 10:11:12.131415       1 main.go:42] {entry[2:]}\n"


def structured(entry):
    return klog(f'{entry[0]} "Unhandled Error" err={json.dumps(entry[2:])} logger="UnhandledError"')


def as_json(entry):
    text = json.dumps({"ts": 1.9e12, "caller": "main.go:42", "msg": entry[2:]}, separators=(",", ":"))
    return text.replace(">", "\\u003e").replace("<", "\\u003c") + "\n"


def prefixed(entry):
    prefix = "[pod/scaler-6d-x2/cluster-autoscaler] 2031-05-02T10:11:12.131415926Z "
    return "".join(prefix + line for line in klog(entry).splitlines(keepends=True))


def shipped(entry):
    """As a container runtime or a log shipper wraps each line."""
    return "".join(json.dumps({"log": line, "stream": "stderr"}) + "\n" for line in structured(entry).splitlines(True))


def buried(entry):
    return (klog("I Starting main loop") + STACK * 30 + klog(entry) + STACK * 30).replace("\n", "\r\n")


FORMS = (klog, structured, as_json, prefixed, shipped, buried)


def diagnose(*chunks):
    return fold(LogReader(chunks).findings())


def diagnose_file(tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    return doctor(load(DoctorOptions, {"logs": str(tmp_path / "log")}))


@pytest.mark.parametrize(("code", "words", "entry"), FAULTS, ids=[f"{fault[0]}: {fault[1]}" for fault in FAULTS])
def test_a_fault_has_one_root_cause_in_every_form_of_log(code, words, entry):
    for form in FORMS:
        (cause,) = diagnose(form(entry))
        assert (cause.code, cause.severity == "info") == (code, False), form.__name__
        assert words in f"{cause.summary} {cause.fix}", form.__name__
        assert cause.evidence
        assert "[hidden]" not in str(cause)


@pytest.mark.parametrize("form", FORMS)
def test_a_healthy_log_has_no_findings(form):
    assert diagnose("".join(map(form, HEALTHY))) == []


@pytest.mark.parametrize("form", FORMS[:5])
def test_a_start_up_that_registers_no_group_shows_that_none_was_found(form):
    start_up = [entry for entry in HEALTHY[:14] if "Registering" not in entry]
    assert [each.code for each in diagnose("".join(map(form, start_up)))] == ["no-groups"]


def test_what_follows_from_a_cause_is_folded_under_it():
    entries = [
        "W Disabling scale-up for node group web until 2031-05-02 10:16:00; errorClass=Other",
        "E Failed to scale up: AccessDenied: " + unauthorized("autoscaling:SetDesiredCapacity"),
        "I Node n1 cannot be removed: pod with local storage present: cache-0",
    ]
    cause, unrelated = diagnose("".join(map(klog, entries)))
    assert (cause.code, unrelated.code) == ("iam-denied", "scale-down-blocked")
    assert [each.code for each in cause.consequences] == ["scale-up-failed", "group-backoff"]


def test_a_cause_is_as_grave_as_its_consequence():
    refusal = "Failed to generate AWS EC2 Instance Types: UnauthorizedOperation: You are not authorized"
    assert [diagnose(klog(f"{level} {refusal}"))[0].severity for level in "EF"] == ["warning", "critical"]


@pytest.mark.parametrize("form", [klog, structured, prefixed, shipped])
def test_unknown_errors_are_grouped_and_counted_beside_known_ones(form):
    moon = [f"E The moon over node-{number}{'abc'[number % 3]} is in the wrong phase" for number in range(1500)]
    harmless = "E Operation cannot be fulfilled: the object has been modified; please apply your changes"
    entries = [*moon, "E The tide is out", harmless, "E " + forbidden("list", "pods", "")]
    known, unknown = diagnose("".join(map(form, entries)))
    assert (known.code, unknown.code, unknown.severity) == ("rbac-missing", "error-logged", "warning")
    assert [line.partition(":")[0] for line in unknown.evidence] == ["1500 times", "1 time"]
    assert "wrong phase" in unknown.evidence[0]


@pytest.mark.parametrize(
    "line", ['{"level":"error","msg":"tide"}', '{"ts":1,"msg":"tide","err":"out"}', "2031-05-02 10:11:12 ERROR: tide"]
)
def test_an_unknown_error_is_shown_in_other_formats_too(line):
    (found,) = diagnose(line)
    assert (found.code, found.summary) == ("error-logged", "Unexplained: 1 error line of 1 kind.")


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(("code", "error"), CALL_FAILURES)
def test_a_message_that_passes_on_an_error_adds_no_cause(wrapper, code, error):
    assert [each.code for each in diagnose(klog(f"{wrapper}: {error}"))] == [code]


@pytest.mark.parametrize(("code", "words", "entry"), HINTS, ids=[hint[1] for hint in HINTS])
def test_a_routine_message_is_information_and_gives_way_to_a_cause(code, words, entry):
    (found,) = diagnose(klog(entry))
    assert (found.code, found.severity) == (code, "info")
    assert words in f"{found.summary} {found.fix}"
    assert [each.code for each in diagnose(klog(entry) + klog("F lost master"))] == ["lease-lost"]


def test_a_stack_dump_without_its_first_line_says_where_the_cause_is():
    (found,) = diagnose(STACK * 3 + "Back-off restarting failed container\n")
    assert (found.code, [each.code for each in found.consequences]) == ("stack-dump", ["pod-crashing"])
    assert all(words in found.fix for words in ("line above", "--previous", "trust policy", "memory limit"))
    assert [each.code for each in diagnose(STACK + "Reason: OOMKilled\n")] == ["out-of-memory"]


def test_an_action_that_aws_names_is_not_also_guessed_from_the_context():
    line = "E Failed to query instance requirements for ASG web: UnauthorizedOperation: User: arn:aws:sts::1:x is "
    (found,) = diagnose(klog(line + "not authorized to perform: ec2:DescribeImages"))
    assert found.summary == "IAM denies the autoscaler ec2:DescribeImages."


def test_a_rare_denial_is_found_among_thousands_of_another():
    common, rare = (klog("E " + forbidden("list", kind, "")) for kind in ("pods", "namespaces"))
    (found,) = diagnose(*[common * 100] * 20, common + rare + common, common * 300)
    assert "list pods, list namespaces" in found.summary


@given(st.sampled_from(FAULTS), st.sampled_from(FORMS[:5]), st.lists(st.integers(0, 70000), max_size=6))
def test_where_the_chunks_end_changes_nothing(fault, form, cuts):
    filler = klog("I Filtering out schedulables")
    text = filler * (65536 // len(filler) - len(cuts)) + form(fault[2]) + filler * 9
    ends = [0, *sorted(cuts), None]
    chunks = [text[start:end] for start, end in pairwise(ends)]
    assert [(each.code, each.summary) for each in diagnose(*chunks)] == [
        (each.code, each.summary) for each in diagnose(form(fault[2]))
    ]


@given(st.text(), st.sampled_from(FAULTS))
def test_noise_around_a_cause_does_not_hide_it(noise, fault):
    assert diagnose(f"{noise}\n{klog(fault[2])}{noise}")[0].code == fault[0]


@pytest.mark.parametrize("separator", ["\n", " "])
def test_memory_does_not_grow_with_the_log(separator):
    def chunks():
        for chunk in range(60):
            lines = (f"I pod with local storage present: cache-{chunk}-{line}" for line in range(800))
            yield "".join(map(klog, lines)).replace("\n", separator)

    diagnose("")
    tracemalloc.start()
    found = LogReader(chunks()).findings()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [each.code for each in found] == ["scale-down-blocked"]
    assert peak < 2**20  # of a log of 4 MiB


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY={}", "hunter-two"),
        ("ARM_CLIENT_SECRET:  {}", "plainletters"),
        ('{{"aadClientSecret": "{}"}}', "two words"),
        ("password: {}", "tr0ub4dor"),
        ("Authorization: Bearer {}", "abcdefghijklmnopqrstuvwx"),
        ("via http://proxy-user:{}@proxy.test:3128", "letmein"),
        ("key {} was used", "AKIA" + "Q7" * 8),
        ("with {} as its key", "aB3/" * 10),
        ("got {} back", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln"),
        ("GET /?X-Amz-Security-Token={}&Version=1", "FwoG%2Fshort"),
        ("Encoded authorization failure message: {}", "k-7_opaque"),
    ],
)
def test_evidence_holds_no_secret(text, secret):
    leak = text.format(secret)
    for entry in (f"F {leak} then NoCredentialProviders", f"{AWS_FATAL}NoCredentialProviders: {leak}"):
        for form in (klog, as_json):
            found = diagnose(form(entry))
            assert "[hidden]" in found[0].evidence[0]
            assert secret not in str(found)


def test_a_secret_at_the_edge_of_the_excerpt_is_not_half_shown():
    for padding in range(215, 260):
        (found,) = diagnose(f"session_token={'zq' * 20} {'.' * padding} OOMKilled")
        assert "zq" not in found.evidence[0]


def test_terminal_escapes_are_dropped():
    assert diagnose("\x1b[31mscaler\x1b[0m \x07lost master")[0].evidence == ("scaler lost master",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_file_gives_the_same_findings_however_it_was_saved(tmp_path, encoding):
    text = klog("I café") + buried(FAULTS[0][2]) * 9
    assert diagnose_file(tmp_path, text.encode(encoding)) == diagnose_file(tmp_path, text.replace("\r", "").encode())


@pytest.mark.parametrize(("content", "remedy"), [(b"", "--previous"), (gzip.compress(b"lost master", mtime=0), "zcat")])
def test_a_file_that_cannot_be_a_log_is_refused(tmp_path, content, remedy):
    with pytest.raises(NodefitError, match=remedy):
        diagnose_file(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(NodefitError, match=r"Cannot read .*absent"):
        doctor(load(DoctorOptions, {"logs": str(tmp_path / "absent")}))


@pytest.mark.parametrize("text", [b"milk\neggs\n", b"Our cluster-autoscaler says: operation error in the tide\n"])
def test_text_that_is_no_log_does_not_pass(tmp_path, text):
    result = diagnose_file(tmp_path, text)
    assert (result["checked"], [each["check"] for each in result["not_checked"]]) == ([], ["log"])
    assert main(["doctor", "--logs", str(tmp_path / "log")]) == 1
