from connectors.conftest import on_kafka, topics

__all__ = ["on_kafka", "topics"]
