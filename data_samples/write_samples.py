"""Write the simulated sample files beside this script."""

from pathlib import Path

from shadowprice.data.simulator import simulate
from shadowprice.data.writing import write_table

if __name__ == "__main__":
    folder = Path(__file__).parent
    write_table(simulate("experiment", 16_000).table, folder / "experiment.csv")
    write_table(simulate("log", 60_000).table, folder / "log.parquet")
    write_table(simulate("audience", 10_000).table, folder / "audience.csv")
