"""Write the simulated sample files beside this script."""

from pathlib import Path

from shadowprice.bidding.simulator import simulate_auctions
from shadowprice.conversion.simulator import simulate_impressions
from shadowprice.data.io.writing import write_table
from shadowprice.data.simulator import simulate
from shadowprice.offline_eval.simulator import simulate_requests

if __name__ == "__main__":
    folder = Path(__file__).parent
    write_table(simulate("experiment", 16_000).table, folder / "experiment.csv")
    write_table(simulate("log", 60_000, confounding=0, steering=3).table, folder / "log.parquet")
    write_table(simulate("audience", 10_000).table, folder / "audience.csv")
    write_table(simulate_impressions(80_000).table, folder / "impressions.parquet")
    policies = simulate_requests(30_000).table.drop(columns="propensity")
    write_table(policies, folder / "policies.parquet")
    write_table(simulate_auctions(8_000), folder / "auctions.parquet")
