//! Queries that are ready to run, as Python holds them.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use udaf::{Aggregation, CancelToken, RollingAggregation, Running, Table};

use crate::error::raise;
use crate::stream::{Batches, import_all};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs without the GIL on other threads, since only this one can hear Ctrl-C.
pub(crate) fn interruptible(
    py: Python<'_>,
    work: impl FnOnce(&CancelToken) -> udaf::Result<Table> + Send,
) -> PyResult<Batches> {
    let token = &CancelToken::new();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = channel();
            scope.spawn(move || sender.send(work(token)).is_ok());
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| token.cancel())?
                    }
                    outcome => return Ok(outcome.map_err(raise)?.map_err(raise)?.into()),
                }
            }
        })
    })
}

#[pyclass(frozen)]
pub(crate) struct Query(pub(crate) Aggregation);

#[pymethods]
impl Query {
    fn no_rows(&self) -> PyResult<Batches> {
        Ok(Batches(self.0.schema().map_err(raise)?, Vec::new()))
    }

    fn collect(&self, py: Python<'_>) -> PyResult<Batches> {
        interruptible(py, |token| self.0.cancel_with(token).collect())
    }

    fn running(&self, py: Python<'_>) -> PyResult<OpenQuery> {
        py.detach(|| self.0.running()).map(Mutex::new).map(OpenQuery).map_err(raise)
    }
}

#[pyclass(frozen)]
struct OpenQuery(Mutex<Running>);

#[pymethods]
impl OpenQuery {
    /// Returns the bytes that are then held.
    fn push(&self, data: &Bound<'_, PyAny>) -> PyResult<usize> {
        let batches = import_all(data)?;
        self.with(data.py(), |running| {
            batches.iter().try_for_each(|batch| running.push(batch)).map(|()| running.memory())
        })
    }

    fn results(&self, py: Python<'_>) -> PyResult<Batches> {
        self.with(py, Running::results).map(Batches::from)
    }
}

impl OpenQuery {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Running) -> udaf::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
            .map_err(raise)
    }
}

#[pyclass(frozen)]
pub(crate) struct RollingQuery(pub(crate) RollingAggregation);

#[pymethods]
impl RollingQuery {
    fn results_only(&self) -> Self {
        Self(self.0.results_only())
    }

    fn no_rows(&self) -> PyResult<Batches> {
        Ok(Batches(self.0.schema().map_err(raise)?, Vec::new()))
    }

    fn spans(&self) -> PyResult<Vec<Option<u64>>> {
        self.0.spans().map_err(raise)
    }

    fn collect(&self, py: Python<'_>) -> PyResult<Batches> {
        interruptible(py, |token| self.0.cancel_with(token).collect())
    }
}
