"""Uploads a table, clusters it, and saves it with a cluster column: `python client.py table.csv labelled.csv`."""

import os
import sys
from pathlib import Path

import httpx

url, key = os.environ.get("KUME_URL", "http://127.0.0.1:8000"), os.environ.get("KUME_API_KEY")
kume = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=310)

dataset = kume.post("/datasets", content=Path(sys.argv[1]).read_bytes()).raise_for_status().json()
request = {"dataset": dataset["id"], "algorithm": "kmeans", "params": {"k": 3}}
job = kume.post("/jobs?wait=300", json=request).raise_for_status().json()

for cluster in job["result"]["clusters"]:
    print(cluster["size"], "rows where", cluster["rule"])
Path(sys.argv[2]).write_bytes(kume.get(f"/jobs/{job['id']}/result.csv").raise_for_status().content)
