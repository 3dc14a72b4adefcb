"""Synthetic input files of any size."""

import csv
import random
import textwrap
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings

from benchmarks import backtest
from common.jsonio import dumps

SCHEDULE_HEADER = "Loc #,Street address,City,State,ZIP,Construction,Occupancy,Year built,Sq ft,Building,Contents,BI,TIV"
LOSS_RUN_HEADER = "Claim no,Date of loss,Cause,Status,Paid,Reserve,Total incurred"
PRODUCT = "PROPERTY"


def write_schedule(row_count: int, suffix: str = "csv") -> Path:
    def generate_rows() -> Iterator[tuple[list[Any], list[int]]]:
        rng = random.Random(row_count)
        for number in range(1, row_count + 1):
            area = rng.randrange(2_000, 200_000)
            values = [area * rng.randrange(90, 250), rng.randrange(10**4, 10**7), rng.randrange(10**4, 10**6)]
            address = [f"{number} Mill Road", f"Town {number % 900}", "OH", f"{43000 + number % 2000}"]
            classification = [
                rng.choice(["Frame", "Joisted masonry", "Steel"]),
                rng.choice(["Office", "Warehouse", "Retail"]),
            ]
            yield [number, *address, *classification, rng.randrange(1940, 2026), area], values

    return _write_table(f"schedule-{row_count}.{suffix}", "Statement of values", SCHEDULE_HEADER, generate_rows())


def write_loss_run(row_count: int) -> Path:
    def generate_rows() -> Iterator[tuple[list[Any], list[int]]]:
        rng = random.Random(row_count)
        for number in range(row_count):
            loss_date = date.today() - timedelta(days=rng.randrange(1, 1800))
            claim = [f"C-{number}", loss_date.isoformat(), rng.choice(["Fire", "Wind", "Water damage"]), "Open"]
            yield claim, [rng.randrange(10**3, 10**5), rng.randrange(10**4)]

    return _write_table(f"losses-{row_count}.csv", "Loss run", LOSS_RUN_HEADER, generate_rows())


def _write_table(name: str, title: str, headings: str, rows: Iterator[tuple[list[Any], list[int]]]) -> Path:
    """Write `rows` in a broker's layout: a title, the headings, details and amounts with their sum, and a total row."""
    lines: list[tuple[list[Any], list[int]]] = [([title], []), (["Currency", "USD"], []), (headings.split(","), [])]
    lines += [(details, [*amounts, sum(amounts)]) for details, amounts in rows]
    lines.append((["Total", *[None] * (headings.count(",") - 1)], [sum(amounts[-1] for _, amounts in lines[3:])]))
    path = settings.DESK_HOME / name
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(
                [*details, *(f"${amount:,}" for amount in amounts)] for details, amounts in lines
            )
        return path
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True}) as workbook:
        sheet, dollar_format = workbook.add_worksheet(), workbook.add_format({"num_format": '"$"#,##0'})
        for index, (details, amounts) in enumerate(lines):
            sheet.write_row(index, 0, details)
            sheet.write_row(index, len(details), amounts, dollar_format)
    return path


def generate_policies(numbers: range) -> Iterator[dict[str, object]]:
    return (
        document | {"policy": document["policy"] | {"productCode": PRODUCT}}
        for document in backtest.generate_documents(numbers)
    )


def write_book(numbers: range) -> Path:
    path = settings.DESK_HOME / f"book-{numbers.start}.jsonl"
    path.write_bytes(b"\n".join(map(dumps, generate_policies(numbers))))
    return path


def write_wording_pdf(name: str, page_count: int) -> Path:
    """Write a PDF with two columns of numbered clauses, about 600 words per page.

    Every clause is unique, so each must be embedded.
    """
    from reportlab.pdfgen.canvas import Canvas

    rng, path = random.Random(name), settings.DESK_HOME / f"{name}.pdf"
    canvas = Canvas(str(path))
    for page in range(1, page_count + 1):
        canvas.drawString(280, 30, f"Page {page}")
        for column in range(2):
            text = canvas.beginText(50 + 260 * column, 780)
            text.setFont("Helvetica", 10)
            for clause in range(1, 7):
                sentences = " ".join(_generate_sentence(rng) for _ in range(3))
                text.textLines(textwrap.wrap(f"{page}.{6 * column + clause} {sentences}", 50))
            canvas.drawText(text)
        canvas.showPage()
    canvas.save()
    return path


def _generate_sentence(rng: random.Random) -> str:
    equipment = rng.choice(["Sprinklers", "Roof drains", "Fire doors", "Boilers", "Alarms", "Flood barriers"])
    verb = rng.choice(["inspected", "tested", "cleaned", "serviced"])
    person = rng.choice(["a licensed contractor", "the site manager", "an approved engineer"])
    return f"{equipment} must be {verb} every {rng.randrange(2, 400)} days by {person}, who reports to us."
