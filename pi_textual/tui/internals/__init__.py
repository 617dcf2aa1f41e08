"""All of pit's use of Textual's private classes and methods. To move to another Textual, check this folder."""
