"""The assistant: it reads, evaluates and proposes. It never approves or binds."""
