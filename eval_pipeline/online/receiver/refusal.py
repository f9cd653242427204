"""Why a request is not taken."""


class RefusalError(Exception):
    """Exporters send the request again after a 429 or a 503, and drop it after any other."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason


def too_large(what: str) -> RefusalError:
    fix = "Send fewer spans at a time, with OTEL_BSP_MAX_EXPORT_BATCH_SIZE."
    return RefusalError(413, f"The request is too large: {what}. {fix}")
