"""Maps an AWS region to its partition, which every ARN names."""

from __future__ import annotations

_BY_REGION_PREFIX = {
    "cn-": "aws-cn",
    "us-gov-": "aws-us-gov",
    "us-iso-": "aws-iso",
    "us-isob-": "aws-iso-b",
    "eu-isoe-": "aws-iso-e",
    "us-isof-": "aws-iso-f",
    "eusc-": "aws-eusc",
}


def partition_of(region: str) -> str:
    return next((name for prefix, name in _BY_REGION_PREFIX.items() if region.startswith(prefix)), "aws")
