"""Reads PDFs through PDFium, and corrects what PDFium alone would get wrong.

Start with `pdf.py`, which is the format. `pages.py` then shows the steps that each page goes through. Measures are in
points, with y growing upwards, unless they are said to be pixels.
"""
