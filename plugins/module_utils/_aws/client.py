"""Calls AWS, with bounded waits and errors that name the remedy."""

from __future__ import annotations

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from .._errors import ApiError, NodefitError
from .._options.connection import AwsConnection
from .._options.timings import Timings

_ATTEMPTS = 4
_DENIED = ("AccessDenied", "AccessDeniedException", "UnauthorizedOperation")
_URL_VARIABLES = re.compile(r"AWS_ENDPOINT_URL\w*|(?i:https?_proxy)")
_KEY_VARIABLES = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"}
# That of the write which this thread is making.
_LAST_CHECK: ContextVar[Callable[[], None]] = ContextVar("last_check", default=lambda: None)


class AwsError(ApiError):
    """A failed call to AWS. `code` is AWS's error code, or empty if no answer came."""

    def __init__(self, message: str, code: str = "", status: int = 400) -> None:
        super().__init__(message)
        self.code = code
        self.is_refusal = bool(code) and status < 500 and code != "IdempotentCallInProgress"
        self.is_answered, self.denied = bool(code), code in _DENIED
        # AWS understood the request, and says that there is no such thing or that it cannot be done.
        self.is_rejected = "NotFound" in code or code.startswith(("Invalid", "Validation"))
        self.is_final = self.denied or self.is_rejected


class Aws:
    """A client for all AWS services, safe to share between threads. Calls are named by their IAM actions."""

    def __init__(self, connection: AwsConnection, region: str, timings: Timings | None = None) -> None:
        from botocore.session import Session

        if connection.profile and (connection.access_key or connection.secret_key):
            raise NodefitError("An AWS profile and access keys are both given. Keep one of them.")
        _refuse_unencoded_passwords(connection)
        # botocore would sign with the newline that ends a key that was read from a file.
        os.environ.update({name: os.environ[name].strip() for name in _KEY_VARIABLES & os.environ.keys()})
        self.region, self.timings = region, timings or Timings()
        # Every call that failed, even if its caller could do without the answer.
        self.failures: list[AwsError] = []
        # By service, for those that have stopped answering. They are not asked again, and the others only once.
        self.silent: dict[str, AwsError] = {}
        self._connection = connection
        self._clients: dict[tuple[str, str, bool], Any] = {}
        self._lock = threading.Lock()
        self._session = Session(profile=connection.profile)
        self._session.set_config_variable("region", region)
        self._session.register_component("data_loader", _service_models())
        self._session.register("before-send", lambda **unused: _LAST_CHECK.get()())

    def forget_failures(self) -> None:
        self.failures, self.silent = [], {}

    def call(self, action: str, *, once: bool = False, region: str = "", **parameters: Any) -> Any:
        """Makes a call such as autoscaling:SetDesiredCapacity. With `once` it is never resent."""
        with self._translating(action, is_retried=not once):
            client, method = self._operation(action, region, once)
            return getattr(client, method)(**parameters)

    def write(self, action: str, last_check: Callable[[], None], **parameters: Any) -> Any:
        """Makes a call once. `last_check` comes after the signing, since new credentials can take long to get."""
        token = _LAST_CHECK.set(last_check)
        try:
            return self.call(action, once=True, **parameters)
        finally:
            _LAST_CHECK.reset(token)

    def find(self, action: str, **parameters: Any) -> dict[str, Any]:
        """Like `call`, but empty if there is no such thing."""
        try:
            return dict(self.call(action, **parameters))
        except AwsError as error:
            if error.code not in ("NoSuchEntity", "ResourceNotFoundException"):
                raise
        return {}

    def items(self, action: str, key: str, *, region: str = "", **parameters: Any) -> list[Any]:
        """Returns what all pages hold under `key`."""
        with self._translating(action, is_retried=True):
            client, method = self._operation(action, region, once=False)
            return [item for page in client.get_paginator(method).paginate(**parameters) for item in page.get(key, ())]

    def endpoint(self, action: str, *, once: bool = False, region: str = "") -> str:
        """Returns the URL that `call` would use."""
        with self._translating(action):
            return str(self._operation(action, region, once)[0].meta.endpoint_url)

    def _operation(self, action: str, region: str, once: bool) -> tuple[Any, str]:
        from botocore import xform_name

        service, operation = action.split(":")
        if service in self.silent:
            raise self.silent[service]
        key = (service, region or self.region, once or bool(self.silent))
        with self._lock:
            if key not in self._clients:
                self._clients[key] = self._client(*key)
        if not hasattr(self._clients[key], xform_name(operation)):
            raise AwsError(f"This version of botocore does not have {action}. Upgrade botocore.", "InvalidAction")
        return self._clients[key], xform_name(operation)

    def _client(self, service: str, region: str, once: bool) -> Any:
        from botocore.config import Config

        connection, timings = self._connection, self.timings
        retries = {"mode": "standard", "total_max_attempts": _ATTEMPTS}
        settings = {
            "connect_timeout": timings.connect_timeout,
            "read_timeout": timings.aws_read_timeout,
            "retries": retries,
        }
        settings |= connection.aws_config
        if once:
            settings["retries"] = {**retries, "total_max_attempts": 1}
        try:
            return self._session.create_client(
                service,
                aws_access_key_id=connection.access_key,
                aws_secret_access_key=connection.secret_key,
                aws_session_token=connection.session_token,
                region_name=region,
                endpoint_url=connection.endpoint_url,
                verify=connection.aws_validate_certs and connection.aws_ca_bundle,
                config=Config(**settings),
            )
        except (TypeError, ValueError) as error:
            raise NodefitError(f"Cannot set up the AWS client: {error}. Check endpoint_url and aws_config.") from error

    @contextmanager
    def _translating(self, action: str, *, is_retried: bool = False) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.parsers import ResponseParserError

        logging.getLogger("nodefit").debug("AWS %s", action)
        try:
            yield
        except (BotoCoreError, ClientError, ResponseParserError) as error:
            failure = _refusal(action, error) if isinstance(error, ClientError) else _no_answer(action, error)
            self.failures.append(failure)
            if is_retried and not failure.code:
                self.silent[action.partition(":")[0]] = failure
            raise failure from error


@cache
def _service_models() -> Any:
    """Returns one loader for all sessions, so that a loop of passes parses each service's description once."""
    from botocore.loaders import create_loader

    return create_loader(os.environ.get("AWS_DATA_PATH"))


def _refuse_unencoded_passwords(connection: AwsConnection) -> None:
    """Keeps a password out of botocore's errors, which would quote part of it as a bad host or port."""
    proxies = connection.aws_config.get("proxies")
    urls = {name: value for name, value in os.environ.items() if _URL_VARIABLES.fullmatch(name)}
    urls |= {f"the {scheme} proxy": url for scheme, url in proxies.items()} if isinstance(proxies, dict) else {}
    for name, url in (urls | {"endpoint_url": connection.endpoint_url}).items():
        scheme = r"(\w+://)?" if name.lower().endswith("proxy") else r"\w+://"
        if "@" in str(url) and not re.fullmatch(rf"{scheme}[^\s/?#\\\[\]]*@[^@]*", str(url)):
            raise NodefitError(f"The URL in {name} is not valid. Give its scheme, and percent-encode its password.")


def _refusal(action: str, error: Any) -> AwsError:
    code, message = (error.response["Error"].get(key) or "" for key in ("Code", "Message"))
    return refusal(action, code, message, error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500))


def refusal(action: str, code: str, message: str, status: int = 400) -> AwsError:
    remedy = f" Allow {action} in the caller's IAM policy." if code in _DENIED else ""
    return AwsError(f"AWS refused {action} ({code}): {message.rstrip('.')}.{remedy}", code, status)


def _no_answer(action: str, error: Exception) -> AwsError:
    return AwsError(f"Cannot reach AWS for {action}: {error}. Check the credentials, the region and the network.")
