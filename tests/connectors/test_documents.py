from io import BytesIO

import docx
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from prao.connectors.documents import document_text


def test_a_word_document_is_read_in_order_with_its_tables():
    document, saved = docx.Document(), BytesIO()
    document.add_paragraph("Before")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Range", "188 km"], strict=True):
        cell.text = text
    document.add_paragraph("After")
    document.save(saved)
    assert document_text(saved.getvalue(), "a.docx") == "Before\n\nRange\t188 km\n\nAfter"


def test_a_pdf_is_read_whatever_its_name():
    def named(**entries):
        return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})

    writer, saved, content = PdfWriter(), BytesIO(), ContentStream(None, None)
    page = writer.add_blank_page(200, 200)
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = named(Font=named(F=font))
    content.set_data(b"BT /F 12 Tf (The range is 188 km.) Tj ET")
    page.replace_contents(content)
    writer.write(saved)
    assert document_text(saved.getvalue(), "a.txt") == "The range is 188 km."
