class ModelFailed(Exception):
    """A model call failed.

    It has only an error `code`, because a server's error text may echo the API key or prompt.
    """

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class UnusableReply(ModelFailed):
    """The model's reply contains no JSON object. `advice` is the correction to send to the model."""

    def __init__(self, code: str, advice: str) -> None:
        super().__init__(code)
        self.advice = advice
