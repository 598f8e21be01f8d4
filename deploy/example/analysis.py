"""Two turns of a data-analysis chat: load a table, and then plot it to chart.png. Needs `lazaret serve`."""
from pathlib import Path

import lazaret

with lazaret.Sandbox(policy="analysis") as box:
    box.write("sales.csv", Path(__file__).with_name("sales.csv").read_bytes())
    print(box.run_code("import pandas\nsales = pandas.read_csv('sales.csv')\nsales.head(3)").value)
    turn = box.run_code("sales.plot.bar(x=sales.columns[0]);")
    Path("chart.png").write_bytes(turn.charts[0])
    print("The chart is in chart.png.")
