"""The Price List API's GetProducts, for EC2."""

import itertools
import json
import time
import weakref

from . import instance_types
from .wire import AwsError, page

# AWS lists each type many times over, so a query that leaves one of these filters out meets a wrong price first.
VARIANTS = {
    "operatingSystem": {"Windows": 1.96, "Linux": 1},
    "tenancy": {"Dedicated": 1.06, "Shared": 1},
    "preInstalledSw": {"SQL Web": 1.7, "NA": 1},
    "capacitystatus": {"AllocatedCapacityReservation": 0, "Used": 1},
}
COMMON = {"marketoption": "OnDemand", "licenseModel": "No License required", "servicecode": "AmazonEC2"}

# The quota of an account in a region is a token bucket.
BURST, CALLS_A_SECOND = 10, 5
_buckets = weakref.WeakKeyDictionary()


def _take_token(region):
    now = time.monotonic()
    tokens, then = _buckets.get(region, (BURST, now))
    tokens = min(BURST, tokens + (now - then) * CALLS_A_SECOND)
    if tokens < 1:
        raise AwsError("ThrottlingException", "Rate exceeded")
    _buckets[region] = tokens - 1, now


def get_products(region, params):
    _take_token(region)
    if any(len(rule["Value"]) > 1024 for rule in params.get("Filters", [])):
        raise AwsError("InvalidParameterException", "A filter's value may have at most 1024 characters.")
    wanted = {
        rule["Field"].lower(): rule["Value"].lower().split(",") if rule["Type"] == "ANY_OF" else [rule["Value"].lower()]
        for rule in params.get("Filters", [])
    }
    options = {"instanceType": instance_types.catalog(), "regionCode": wanted.get("regioncode", [region.name])}
    options |= VARIANTS | {key: [value] for key, value in COMMON.items()}
    allowed = [
        [value for value in values if value.lower() in wanted.get(key.lower(), [value.lower()])]
        for key, values in options.items()
    ]
    result = page(list(itertools.product(*allowed)), "PriceList", params, size=100, most=100, size_key="MaxResults")
    products = [_product(dict(zip(options, values, strict=True))) for values in result["PriceList"]]
    return result | {"FormatVersion": "aws_v1", "PriceList": products}


def _product(attributes):
    price = instance_types.price(attributes["instanceType"])
    for key, factors in VARIANTS.items():
        price *= factors[attributes[key]]
    currency = "CNY" if attributes["regionCode"].startswith("cn-") else "USD"
    dimension = {"unit": "Hrs", "pricePerUnit": {currency: f"{price:.10f}"}}
    return json.dumps(
        {
            "serviceCode": "AmazonEC2",
            "product": {"productFamily": "Compute Instance", "sku": "SKU", "attributes": attributes},
            "terms": {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": dimension}}}},
        }
    )
