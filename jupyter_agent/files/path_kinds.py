"""What a file is, by its name alone: a secret, something that runs or steers, or ordinary."""

import re
from functools import cache, lru_cache

# Each is matched against whole parts of a lower-case path.
SECRETS = (
    # SSH, cloud and package keys
    r"\.(ssh|aws|azure|gnupg|kube|oci|docker|password-store|kaggle|snowflake|pki)",
    r"(\.config|appdata/roaming)/(gcloud|gh|hub|rclone|doctl|op|sops|github cli)",
    r"id_(rsa|dsa|ecdsa|ed25519)[^/]*|ssh_host_[^/]*|huggingface/(stored_)?tokens?",
    # environment and credential files
    r"\.env(rc)?|\.env[._-](?!(example|sample|template|dist)(/|$))[^/]*|[^/]+\.env|\.renviron",
    r"[._]netrc|\.(pgpass|pypirc|npmrc|git-credentials|htpasswd|boto|s3cfg|databrickscfg)",
    r"\.my\.cnf|\.snapshots-token|pgpass\.conf|kaggle\.json|kubeconfig|\.?tokens?\.(json|pickle)",
    r"([^/]*[._-])?(credentials?|secrets?)([._-][^/]*)?\.(json|ya?ml|toml|ini|cfg|conf|txt|xml)",
    r"\.?(credentials|secrets)|credentials\.(csv|db)|[^/]*accesskeys\.csv",
    r"service[_-]?account[^/]*\.json|[^/]*api[_-]?keys?(\.(txt|json))?|\.[a-z_]*_history",
    r"([^/]*[._-])?token\.txt|\.token",
    # keys and certificates
    r"[^/]*\.(pem|key|crt|cer|der|p8|p12|pfx|jks|keystore|ppk|kdbx|gpg|keytab|tfstate|tfvars)",
    # browser profiles and key rings
    r"\.mozilla|\.thunderbird|\.config/(google-chrome[^/]*|chromium|microsoft-edge|bravesoftware)",
    r"(application support|appdata/(local|roaming))/"
    r"(google/chrome|chromium|firefox|mozilla|microsoft[ /]edge|bravesoftware)",
    r"library/(safari|cookies|keychains)|share/keyrings|login data|logins\.json|cookies\.sqlite",
    # Jupyter's own tokens, and the system's
    r"jupyter_cookie_secret|notebook_secret|jupyter/runtime|(jp|nb)server-\d+[^/]*",
    r"jupyter_(server|notebook|lab)_config\.(py|json)|kernel-[0-9a-f-]{36}\.json",
    r"etc/(g?shadow-?|sudoers)|(?<=^//)proc/(\d+|self|thread-self)",
)
# What browsers, file managers and editors add to the name of a copy.
COPY_MARKS = (
    r"(?: ?\(\d+\)|(?: -)? copy(?: ?\d+)?|-checkpoint)(?=\.[^/]*$|$)"
    r"|(?:~|\.(?:bak|backup|old|orig|save|sw[op]|gz|\d+))+$"
)

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".agent/notes.md")
STEERING = r"(agents?|claude|gemini|skill)(\.[^/]*)?\.md|\.agents?|skills"
CONFIGURATION = (
    r"\.[^/]+|site-packages|node_modules|conda-meta|cmakelists\.txt|requirements"
    r"|[^/]*(requirements|constraints)[^/]*\.txt|(runtime|apt|entry_points)\.txt|test[^/]*\.txt"
    r"|(package(-lock)?|composer|deno|kernel|manifest|tasks|launch|overrides|mcp)\.json"
    r"|[^/]*(config|settings)[^/]*\.json"
)
# Whatever is not known to be inert is taken for code.
INERT = (
    r"\.(md|markdown|rst|txt|text|log|bib|csv|tsv|tab|dat|json|jsonl|ndjson|geojson|parquet|arrow"
    r"|feather|npy|npz|h5|nc|xlsx|xls|ods|docx|odt|pptx|pdf|html?|png|jpe?g|gif|webp|svg|tiff?"
    r"|zip|gz|bz2|xz|zst|tar)$"
)

STEERS = "The agent follows this file as instructions."
CONFIGURES = "Other programs may read this file as settings, or run it."
RUNS = "This file is code, or may be run as code."


@cache
def _as_parts(*patterns: str) -> re.Pattern[str]:
    return re.compile(f"/(?:{'|'.join(patterns)})(?:/|$)")


def _normal(path: str) -> str:
    """As the most forgiving file system would read it: Windows drops final dots and streams."""
    return re.sub(r"(?:::\$data|(?<=[^./])[. ]+)(?=/|$)", "", f"/{path}".replace("\\", "/").lower())


@lru_cache(maxsize=4096)  # the index of files asks about the same names turn after turn
def holds_secrets(path: str) -> bool:
    path = _normal(path)
    return any(map(_as_parts(*SECRETS).search, {path, re.sub(COPY_MARKS, "", path)}))


def concern(path: str) -> str:
    """Why writing this file needs a card; empty for an ordinary one."""
    path = _normal(path)
    if _as_parts(STEERING).search(path):
        return STEERS
    if _as_parts(CONFIGURATION).search(path):
        return CONFIGURES
    return "" if re.search(INERT, path) else RUNS
