"""The IAM operations that moto lacks, on moto's own state."""


def add_client_id_to_open_id_connect_provider(region, params):
    from moto.iam import iam_backends

    provider = iam_backends[region.account][region.partition].open_id_providers[params["OpenIDConnectProviderArn"]]
    provider.client_id_list = list(dict.fromkeys([*provider.client_id_list, params["ClientID"]]))
