"""PDFs, through PDFium: `pdf.py` is the format, and the rest mends what PDFium alone would get wrong."""
