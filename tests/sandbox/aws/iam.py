"""The IAM operations that moto lacks, on moto's own state."""


def add_client_id_to_open_id_connect_provider(region, params):
    provider = _provider(region, params)
    provider.client_id_list = list(dict.fromkeys([*provider.client_id_list, params["ClientID"]]))


def remove_client_id_from_open_id_connect_provider(region, params):
    provider = _provider(region, params)
    provider.client_id_list = [each for each in provider.client_id_list if each != params["ClientID"]]


def _provider(region, params):
    from moto.iam import iam_backends

    return iam_backends[region.account][region.partition].open_id_providers[params["OpenIDConnectProviderArn"]]
