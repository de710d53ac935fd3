"""Text as people paste it: wrapped, framed or inside prose, and things that are not Cluster Autoscaler's log."""

import html
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._cli.main import main

from .messages import FAULTS, HEALTHY, forbidden
from .test_logs import diagnose, klog, structured


def rows(text, width):
    return [line[at : at + width] for line in text.splitlines() for at in range(0, len(line), width)]


def in_a_terminal(text, width):
    return "\n".join(row.rstrip() for row in rows(text, width))


def in_a_viewer(text, width):
    return "\n".join(f"│ {row:{width}} │" for row in rows(text, width))


def in_a_viewer_without_newlines(text, width):
    return in_a_viewer(text, width).replace("\n", "")


def in_an_editor(text, width):
    return "\n".join(
        textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in text.splitlines()
    )


def without_newlines(text, width):
    return text.replace("\n", " ")


def in_prose_on_a_web_page(text, width):
    return f"It stopped last night, and we have no idea why:\n```\n{html.escape(text, quote=False)}```\nThanks!"


def in_colour(text, width):
    return "\n".join(f"\x1b[31m{line[:width]}\x1b[0m{line[width:]}" for line in text.splitlines())


PASTES = [
    in_a_terminal,
    in_a_viewer,
    in_a_viewer_without_newlines,
    in_an_editor,
    without_newlines,
    in_prose_on_a_web_page,
    in_colour,
]


@pytest.mark.parametrize("paste", PASTES)
@given(fault=st.sampled_from(FAULTS), width=st.integers(72, 200))
def test_the_cause_comes_first_however_the_log_was_pasted(paste, fault, width):
    text = klog("I Filtering out schedulables") + klog(fault[2]) * 2
    assert diagnose(paste(text, width))[0].code == fault[0]


@pytest.mark.parametrize("paste", PASTES)
@given(width=st.integers(72, 200))
def test_a_healthy_log_stays_healthy_however_it_was_pasted(paste, width):
    assert diagnose(paste("".join(map(klog, HEALTHY)), width)) == []


@pytest.mark.parametrize("paste", PASTES[:4])
def test_a_name_that_wrapping_cut_is_put_together(paste):
    for width in range(72, 130):
        (found,) = diagnose(paste(structured("E " + forbidden("list", "volumeattachments", "storage.k8s.io")), width))
        assert "kube-system:scaler list volumeattachments.storage.k8s.io" in found.summary


TEXT_STATUS = """\
Cluster-autoscaler status at 2031-05-02 10:11:12.1 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=3 unready=0 notStarted=0 longNotStarted=0 registered=3 longUnregistered=0)
  ScaleDown:   NoCandidates (candidates=0)

NodeGroups:
  Name:        web
  Health:      {health} (ready=1 unready=0 registered=1 longUnregistered={lost} cloudProviderTarget=3 (minSize=1))
  ScaleUp:     {scale_up} (ready=1 cloudProviderTarget=3)
"""
YAML_STATUS = """\
autoscalerStatus: Running
clusterWide:
  health:
    status: Healthy
    lastTransitionTime: "2031-05-02T10:11:12Z"
nodeGroups:
- name: web
  health:
    status: {health}
    nodeCounts:
      registered:
        total: 1
      longUnregistered: {lost}
  scaleUp:
    status: {scale_up}
    lastTransitionTime: "2031-05-02T10:11:12Z"
"""
SOUND = {"health": "Healthy", "lost": 0, "scale_up": "NoActivity"}


def as_configmap(status):
    return f"apiVersion: v1\ndata:\n  status: |+\n{textwrap.indent(status, '    ')}kind: ConfigMap\n"


@pytest.mark.parametrize("status", [TEXT_STATUS, YAML_STATUS], ids=["text", "YAML"])
@pytest.mark.parametrize("form", [str, as_configmap, repr])
def test_a_status_is_read_in_both_formats(status, form):
    def found(**changes):
        return diagnose(form(status.format(**SOUND | changes)))

    assert found() == []
    assert [each.code for each in found(health="Unhealthy")] == ["nodes-unready"]
    assert [each.code for each in found(scale_up="Backoff")] == ["group-backoff"]
    assert [each.summary for each in found(lost=2)] == ["Instances of web were launched but never became nodes."]


@pytest.mark.parametrize(("status", "groups"), [(TEXT_STATUS, "NodeGroups:"), (YAML_STATUS, "nodeGroups:")])
def test_only_a_whole_status_shows_that_there_are_no_groups(status, groups):
    head = status.partition(groups)[0]
    assert diagnose(head) == []
    assert [each.code for each in diagnose(as_configmap(head))] == ["no-groups"]


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        ("KeyError: 'failure-domain.beta.kubernetes.io/region'", "kube-aws-autoscaler-failed", "-l '!failure-domain"),
        ("KeyError: 'externalID'", "kube-aws-autoscaler-failed", "1.11"),
        ("ZeroDivisionError: division by zero", "kube-aws-autoscaler-failed", "division by zero"),
        ("botocore.exceptions.NoCredentialsError: Unable to locate credentials", "credentials-missing", "role"),
        ("requests.exceptions.HTTPError: 403 Client Error: Forbidden for url: /api", "rbac-missing", "list nodes"),
    ],
)
def test_a_traceback_of_kube_aws_autoscaler_is_explained(error, code, words):
    (found,) = diagnose(
        "2031-05-02 10:11:12,131 ERROR: Failed to autoscale\nTraceback (most recent call last):\n"
        f'  File "/kube_aws_autoscaler/main.py", line 1, in main\n    autoscale()\n{error}\n'
    )
    assert found.code == code
    assert words in f"{found.summary} {found.fix}"


def test_an_error_of_nodefit_itself_is_reported(capsys, tmp_path):
    assert main(["doctor", "--manifests", str(tmp_path / "absent.yaml")]) == 1
    (found,) = diagnose(capsys.readouterr().err)
    assert (found.code, "absent.yaml" in found.summary) == ("nodefit-failed", True)
