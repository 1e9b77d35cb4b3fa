"""DVC, Great Expectations and MLflow. Only `cli.py` imports this package.

Those libraries report their use to their makers unless told not to before they are imported.
"""

import os

OFFLINE = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
os.environ.update(OFFLINE)
