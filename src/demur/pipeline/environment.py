"""MLflow's environment variables, of which only those that reach a named server are obeyed.

A shell is often set up for other work. Left alone, its variables would send a model elsewhere, log
into someone's run, or open the scoring server to the network.
"""

import os

from demur.pipeline import OFFLINE

# Prefixes: the credentials and transport of a server and of its artifact store.
_FOR_A_SERVER = (
    "MLFLOW_ARTIFACT_UPLOAD_DOWNLOAD_TIMEOUT",
    "MLFLOW_ENABLE_PROXY_MULTIPART_",
    "MLFLOW_GCS_",
    "MLFLOW_HTTP_",
    "MLFLOW_KERBEROS_",
    "MLFLOW_S3_",
    "MLFLOW_TRACKING_AUTH",
    "MLFLOW_TRACKING_AWS_SIGV4",
    "MLFLOW_TRACKING_CLIENT_CERT_PATH",
    "MLFLOW_TRACKING_INSECURE_TLS",
    "MLFLOW_TRACKING_PASSWORD",
    "MLFLOW_TRACKING_SERVER_CERT_PATH",
    "MLFLOW_TRACKING_TOKEN",
    "MLFLOW_TRACKING_USERNAME",
    "MLFLOW_WORKSPACE",
)


def drop_mlflow_variables(server: str | None) -> str | None:
    """Call before importing MLflow. Returns a notice if that overrules a tracking address.

    The notice leaves the address out, because it may hold a password.
    """
    ignored = os.environ.get("MLFLOW_TRACKING_URI", "").rstrip("/")
    kept = (*OFFLINE, *(_FOR_A_SERVER if server else ()))
    for name in list(os.environ):
        if name.startswith(("MLFLOW_", "_MLFLOW_")) and not name.startswith(kept):
            del os.environ[name]
    if not ignored or ignored == server:
        return None
    if server:
        return f"MLFLOW_TRACKING_URI is ignored: track.server in params.yaml names {server}."
    return (
        "MLFLOW_TRACKING_URI is ignored, because a model is sensitive. "
        "To use a tracking server, set track.server and track.name in params.yaml."
    )
