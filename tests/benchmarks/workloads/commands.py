"""The commands that load no run."""

from harness import product
from harness.datasets import FEWEST_ROWS, dataset
from harness.jobs import Process
from harness.workload import Trial


def trials(rows):
    def store():
        return product.stored("evaluate", dataset("binary", rows), product.BINARY)

    schema = ["--schema", product.FIT_SCHEMA]
    commands = {
        "validate csv": lambda: ["validate", dataset("metric_rows", rows, "csv"), *schema],
        "validate parquet": lambda: ["validate", dataset("metric_rows", rows), *schema],
        "show runs": lambda: ["show", store()],
        "show run": lambda: ["show", store(), "bench"],
        "show regrouped": lambda: ["show", store(), "bench", "--subgroup", "sex,site"],
        "query": lambda: ["query", store(), "SELECT * FROM bench_summary"],
    }
    if rows == FEWEST_ROWS:  # these read no rows, so once is enough
        commands |= {
            "help": lambda: ["--help"],
            "metrics": lambda: ["metrics"],
            "compile sql": lambda: ["compile", *schema, "--columns", "fit__loss__0,fit__covered__0"],
            "compile pandera": lambda: ["compile", *schema, "--to", "pandera"],
        }
    for name, arguments in commands.items():
        yield Trial(
            f"command {name} cli", rows, lambda arguments=arguments: Process([product.COMMAND, *arguments()])
        )
