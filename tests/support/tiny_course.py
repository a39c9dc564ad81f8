"""A one-lesson course as an author writes it: cells without metadata or outputs."""

import inspect

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

SLUG = "90_tiny"
FILE = f"{SLUG}.ipynb"


def make_tiny_lesson():
    from toolkit.course.attempt import IncorrectAnswerError
    from toolkit.course.lesson import Lesson, Written

    lesson = Lesson("90_tiny", "Tiny", written=Written("tiny_essay", 5))

    @lesson.exercise(points=3, minutes=2, hints=("a", "b", "c"))
    def tiny_double(attempt):
        if attempt.answer(4) != 8:
            raise IncorrectAnswerError("Twice four is eight.")

    @lesson.exercise(points=1, minutes=1, hints=("a", "b", "c"), audience="planners")
    def tiny_choice(attempt):
        if attempt.answer != {"who": "our code"}:
            raise IncorrectAnswerError("The model only chooses.")

    lesson.question(
        "Who acts?",
        id="q1",
        correct=("a", "Our code", "Yes."),
        incorrect=[("b", "The model", "No.")],
    )
    return lesson


SETUP = f"""from toolkit.course import registry, check

{inspect.getsource(make_tiny_lesson)}
registry.get_lessons()["{SLUG}"] = make_tiny_lesson()"""

DOUBLE = """def tiny_double(n):
    ### BEGIN SOLUTION
    return n + n
    ### END SOLUTION"""

CHOICE = """tiny_choice = {"who": ...}
### BEGIN SOLUTION
tiny_choice = {"who": "our code"}
### END SOLUTION"""

ESSAY = """**Your answer**

<!-- ### BEGIN SOLUTION -->
Because a wrong answer would become a wrong payment.
<!-- ### END SOLUTION -->"""

WIDGET = """from ipywidgets import Button

class Pictured(Button):
    def _repr_mimebundle_(self, **options):
        return {**super()._repr_mimebundle_(), "text/html": "<b>a picture</b>"}

Pictured()"""


def write_course(root):
    lesson = [
        new_markdown_cell("# The café"),
        new_code_cell('print("one", flush=True)\nprint("two", flush=True)\n6 * 7'),
        new_code_cell(WIDGET),
        new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]}),
    ]
    solution = [
        new_markdown_cell("Double a number."),
        *map(new_code_cell, [SETUP, DOUBLE, 'check("tiny_double")']),
        *map(new_code_cell, [CHOICE, 'check("tiny_choice")']),
        new_markdown_cell(ESSAY),
    ]
    for directory, cells in {"notebooks": lesson, "solutions": solution}.items():
        (root / directory).mkdir(parents=True)
        nbformat.write(new_notebook(cells=cells), root / directory / FILE)


def replace_text(path, old, new):
    """Replace `old` with `new` in the file at `path`."""
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def save_answer(workspace, code="return 2 * n"):
    """Write `code` into the exercise notebook, and return the file's new content."""
    replace_text(workspace / "exercises" / FILE, "raise NotImplementedError", code)
    return (workspace / "exercises" / FILE).read_bytes()
