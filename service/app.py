"""Assembles the FastAPI application."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from kume.service.access import routes as access
from kume.service.access.gate import Gate
from kume.service.catalog import routes as catalog
from kume.service.comparisons import plots as comparison_plots
from kume.service.comparisons import routes as comparisons
from kume.service.context import Context
from kume.service.datasets import routes as datasets
from kume.service.health import routes as health
from kume.service.jobs import plots as job_plots
from kume.service.jobs import results as job_results
from kume.service.jobs import routes as jobs
from kume.service.openapi import complete_openapi
from kume.service.pages import routes as pages
from kume.service.pages.rendering import STATIC_FOLDER
from kume.service.problems import PROBLEM_RESPONSES, answer_errors_as_problems
from kume.service.requests import refuse_unknown_query
from kume.workers.recovery import recover_until


def create_app(context: Context) -> FastAPI:
    @asynccontextmanager
    async def recovering(_: FastAPI) -> AsyncIterator[None]:
        stopped = threading.Event()
        # The default is a handful of threads, which a few slow requests would take from all the quick ones.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(40))
        arguments = stopped, context.database, context.broker, context.worker_settings
        threading.Thread(target=recover_until, args=arguments, daemon=True).start()
        yield
        stopped.set()

    app: FastAPI = FastAPIOffline(
        title="kume",
        version=version("kume"),
        summary="Clustering jobs, with their flops, time and memory.",
        lifespan=recovering,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    for resource in (jobs, job_results, comparisons, job_plots, comparison_plots, datasets, catalog, health):
        app.include_router(resource.router, dependencies=[Depends(refuse_unknown_query)], responses=PROBLEM_RESPONSES)
    app.include_router(pages.router)
    app.include_router(access.router)
    app.mount("/static", StaticFiles(directory=STATIC_FOLDER))
    app.add_middleware(Gate, context=context)
    answer_errors_as_problems(app)
    complete_openapi(app)
    return app
