"""The job that deploy/quickstart runs: it sums sales.csv by region, and draws chart.svg."""
import collections
import csv

totals: collections.Counter[str] = collections.Counter()
with open("sales.csv", newline="") as sales:
    for row in csv.DictReader(sales):
        totals[row["region"]] += int(row["amount"])

with open("chart.svg", "w") as chart:
    chart.write('<svg xmlns="http://www.w3.org/2000/svg">\n')
    for line, (region, amount) in enumerate(totals.most_common()):
        print(f"{region:6} {amount:4}")
        chart.write(f'<text y="{24 * line + 16}">{region}</text>')
        chart.write(f'<rect x="50" y="{24 * line}" width="{amount}" height="20"/>\n')
    chart.write("</svg>\n")
