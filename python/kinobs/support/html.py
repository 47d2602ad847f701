"""Results that show their page in Jupyter."""


class Shown:
    def _repr_html_(self) -> str:
        # The one import that runs upwards: Jupyter asks the result itself, and the reports import the results.
        from kinobs.report.notebook import framed_page

        return framed_page(self)
