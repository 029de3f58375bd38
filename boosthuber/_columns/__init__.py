"""The one reading of columns: numbers, dates or categories, from any file or frame."""
