"""The examples that end each command's help."""

EXAMPLES = {
    "gpusim": [
        "gpusim motifs ecg.edf --window 800ms --output motifs.png",
        "gpusim discords demand.csv --window 1D --output report.html",
        "gpusim search beats.tsv queries.tsv -k 5 --metric dtw",
    ],
    "gpusim demo": ["gpusim demo --threads 2"],
    "gpusim motifs": [
        "gpusim motifs ecg.edf --window 800ms --output motifs.png",
        "gpusim motifs sensors.csv --column flow --window 256 -k 5 --json",
        "gpusim motifs sensors.csv --column flow --motion shake",
    ],
    "gpusim discords": [
        "gpusim discords demand.csv --window 1D --output report.html",
        "gpusim discords ecg.edf --window 2s --rows 10s:1min --neighbors 2",
    ],
    "gpusim find": [
        "gpusim find beat.csv ecg.edf --metric dtw --band 10% --output matches.png",
        "gpusim find ecg.edf ecg.edf --query-rows 20s:21s -k 5",
    ],
    "gpusim index": ["gpusim index build beats.index beats.tsv", "gpusim index info beats.index"],
    "gpusim index build": ["gpusim index build meters.index readings.parquet --id meter --column kwh"],
    "gpusim index add": ["gpusim index add beats.index queries.tsv"],
    "gpusim index remove": ["gpusim index remove beats.index 17 18"],
    "gpusim index info": ["gpusim index info beats.index --verify"],
    "gpusim search": [
        "gpusim search beats.index queries.tsv -k 5 --output neighbours.csv",
        "gpusim search beats.tsv --metric dtw --band 10% --output neighbours.html",
    ],
    "gpusim cluster": [
        "gpusim cluster demand.csv --period 1D -k 4 --output days.png",
        "gpusim cluster beats.tsv --method hierarchical --metric dtw --band 10% -k 3",
    ],
    "gpusim describe": [
        "gpusim describe demand.csv",
        "gpusim describe beats.tsv --series-in rows --output measures.csv",
        "gpusim describe sensors.csv --column flow --against shake --lags 20",
    ],
    "gpusim bench": ["gpusim bench --output laptop.json", "gpusim bench --full --device cuda"],
    "gpusim bench compare": ["gpusim bench compare laptop.json server.json --output chart.png"],
    "gpusim doctor": ["gpusim doctor"],
}
