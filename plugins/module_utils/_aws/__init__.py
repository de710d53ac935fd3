"""Talks to AWS. `client.Aws` makes the calls, and `cloud.AwsCloud` gives a scaling pass what it needs."""
