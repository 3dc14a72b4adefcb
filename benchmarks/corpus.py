"""A synthetic corpus of any size, for timing.

Embedding 100,000 texts would take too long, so only about 2,000 public passages are embedded. Each chunk concatenates
parts of two of them, and its vector is the matching weighted sum of theirs plus a little noise. Half are English and
half Chinese. If the public files are absent, the project's own few hundred passages are used instead.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import guidelines, harness

CHUNKS_PER_DOCUMENT = 50


def load_public_texts() -> list[list[str]]:
    clauses = [row["text"] for row in guidelines.read_json_lines(guidelines.CLAUSES / "corpus.jsonl")]
    return [
        [*map(guidelines.read_guideline, guidelines.FORMS)],
        [*map(guidelines.read_guideline, guidelines.LAWS), *clauses],
    ]


def load_bundled_texts() -> list[list[str]]:
    """Return the demo's guidelines and the classifier's examples, as one list per language."""
    from knowledge.index.calibration import EXAMPLES_PATH

    demo_directory = harness.ROOT / "config" / "demo" / "guidelines"
    examples = [line.split("\t") for line in EXAMPLES_PATH.read_text(encoding="utf-8").splitlines()]
    return [
        [path.read_text(encoding="utf-8") for path in sorted(demo_directory.glob(pattern))]
        + [row[column] for row in examples if row[0] != "question"]
        for column, pattern in ((1, "*.en.md"), (2, "*.zh-hans.md"))
    ]


def embed_source_passages() -> list[tuple[list[str], np.ndarray]]:
    from knowledge import embeddings
    from parsers.documents import parse_text

    languages = [
        [passage.content for text in texts for passage in parse_text(text).passages]
        for texts in (load_public_texts() if guidelines.HAS_PUBLIC_DATA else load_bundled_texts())
    ]
    return [(texts, embeddings.get_configured_embedder().embed_passages(texts)) for texts in languages]


def generate_documents(chunk_count: int) -> Iterator[Any]:
    from knowledge.index.writer import EmbeddedDocument
    from knowledge.models import Chunk, DocumentType, DocumentVersion

    rng, languages = np.random.default_rng(0), embed_source_passages()
    for number in range(chunk_count // CHUNKS_PER_DOCUMENT):
        texts, vectors = languages[number % 2]
        document = DocumentVersion(
            key=f"DOC-{number}",
            version=1,
            status="PUBLISHED",
            title=f"Wording {number}",
            type=DocumentType.values[number // 2 % 4],
            product_code="NICHE" if number % 200 < 2 else "PROPERTY",
            chunk_count=CHUNKS_PER_DOCUMENT,
        )
        first, second = rng.integers(len(texts), size=(2, CHUNKS_PER_DOCUMENT))
        weights = rng.uniform(0.5, 0.9, CHUNKS_PER_DOCUMENT)
        blended = weights[:, None] * vectors[first] + (1 - weights[:, None]) * vectors[second]
        blended += rng.normal(0, 0.01, blended.shape)
        parts = [
            (texts[a][: int(len(texts[a]) * weight)], texts[b][int(len(texts[b]) * weight) :])
            for a, b, weight in zip(first, second, weights, strict=True)
        ]
        chunks = [Chunk(document=document, index=index, content=" ".join(part)) for index, part in enumerate(parts)]
        yield EmbeddedDocument(
            document, chunks, blended / np.linalg.norm(blended, axis=1)[:, None], [True] * CHUNKS_PER_DOCUMENT
        )


def publish_corpus(corpus: list[Any]) -> Any:
    """Write `corpus` directly to the desk's index, bypassing the version lifecycle, and return the index."""
    from django.db import connection, transaction

    from knowledge import embeddings
    from knowledge.index import writer
    from knowledge.models import Chunk, DocumentVersion, Index

    index = Index.objects.filter(active=True).first() or writer.build_empty_index(embeddings.get_configured_embedder())
    index.active = True
    index.save()
    for start in range(0, len(corpus), 160):
        batch = corpus[start : start + 160]
        with transaction.atomic():
            DocumentVersion.objects.bulk_create(item.document for item in batch)
            Chunk.objects.bulk_create(chunk for item in batch for chunk in item.chunks)
            writer.add_documents(index, batch)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    return index


def iter_rows(corpus: list[Any]) -> Iterator[tuple[str, str, dict[str, str], np.ndarray]]:
    """Yield the chunks of the published `corpus` as rows for `llama.load_index`."""
    for item in corpus:
        metadata = {"product": item.document.product_code, "type": item.document.type}
        for chunk, vector in zip(item.chunks, item.vectors, strict=True):
            yield str(chunk.pk), chunk.content, metadata, vector
