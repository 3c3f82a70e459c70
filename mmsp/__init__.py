"""One message format and one stream grammar for every LLM provider. A provider is a YAML file."""

from mmsp import history
from mmsp.abort_signal import AbortSignal
from mmsp.client import AutoLLMClient
from mmsp.engine.mapping import Mapping, load_mapping
from mmsp.errors import (
    AbortedError,
    ApiKeyRequiredError,
    AuthenticationError,
    ConcurrentCallError,
    ConnectionFailedError,
    ContextLengthError,
    EmptyResponseError,
    IncompleteStreamError,
    InvalidHistoryError,
    InvalidMessageError,
    LimitExceededError,
    MappingError,
    MMSPError,
    ModelNotFoundError,
    OutputSchemaError,
    OverloadedError,
    ProviderStreamError,
    RateLimitError,
    RequestTimeoutError,
    RoutingError,
    SignatureRefusedError,
    StreamProtocolError,
    ToolCallArgumentParseError,
    UnknownEventError,
    UnsupportedContentError,
    UnsupportedOperationError,
    UnsupportedParameterError,
    UpstreamError,
)
from mmsp.info import ModelInfo, model_info
from mmsp.protocol.forms import normalize_legacy_messages
from mmsp.streaming import Stream, list_models, stream
from mmsp.tools import arun_tools, run_tools
from mmsp.types import PromptCaching, ThinkingLevel

__version__ = "0.1.0"

__all__ = [
    "AbortSignal",
    "AbortedError",
    "ApiKeyRequiredError",
    "AuthenticationError",
    "AutoLLMClient",
    "ConcurrentCallError",
    "ConnectionFailedError",
    "ContextLengthError",
    "EmptyResponseError",
    "IncompleteStreamError",
    "InvalidHistoryError",
    "InvalidMessageError",
    "LimitExceededError",
    "MMSPError",
    "Mapping",
    "MappingError",
    "ModelInfo",
    "ModelNotFoundError",
    "OutputSchemaError",
    "OverloadedError",
    "PromptCaching",
    "ProviderStreamError",
    "RateLimitError",
    "RequestTimeoutError",
    "RoutingError",
    "SignatureRefusedError",
    "Stream",
    "StreamProtocolError",
    "ThinkingLevel",
    "ToolCallArgumentParseError",
    "UnknownEventError",
    "UnsupportedContentError",
    "UnsupportedOperationError",
    "UnsupportedParameterError",
    "UpstreamError",
    "arun_tools",
    "history",
    "list_models",
    "load_mapping",
    "model_info",
    "normalize_legacy_messages",
    "run_tools",
    "stream",
]
