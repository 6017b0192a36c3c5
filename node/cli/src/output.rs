//! Results, failures and progress.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use fhenode_client::Progress;
use fhenode_types::Refusal;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

/// Without a terminal, progress is a line this often at most.
const LOG_INTERVAL: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Output {
    pub json: bool,
    supervised: bool,
    state: Arc<Mutex<State>>,
}

struct State {
    spinner: Option<ProgressBar>,
    last_line: Instant,
}

pub fn print(line: impl std::fmt::Display) {
    // A reader that has gone away, such as `head`, is no reason to fail.
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Text from files and from the node stays text: it cannot drive the terminal.
fn inert(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

impl Output {
    pub fn new(json: bool, supervised: bool) -> Self {
        Self {
            json,
            supervised,
            state: Arc::new(Mutex::new(State { spinner: None, last_line: Instant::now() })),
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn report(&self, step: &str) {
        let mut state = self.state();
        if self.supervised {
            print(json!({"progress": step}));
        } else if std::io::stderr().is_terminal() {
            let spinner = state.spinner.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
                    .expect("a valid template");
                let spinner = ProgressBar::new_spinner().with_style(style);
                spinner.enable_steady_tick(Duration::from_millis(100));
                spinner
            });
            spinner.set_message(inert(step));
        } else if state.last_line.elapsed() >= LOG_INTERVAL {
            state.last_line = Instant::now();
            eprintln!("{}", inert(step));
        }
    }

    pub fn progress(&self) -> Progress {
        let output = self.clone();
        Arc::new(move |step| output.report(step))
    }

    /// Ends the current wait's progress.
    pub fn clear(&self) {
        let mut state = self.state();
        state.last_line = Instant::now();
        state.spinner.take().inspect(|spinner| spinner.finish_and_clear());
    }

    /// Prints a result in the form that was asked for.
    pub fn result(&self, json: Value, text: impl ToString) {
        self.clear();
        if self.json { print(json) } else { print(inert(&text.to_string())) }
    }

    /// Prints what only people need. With `--json`, it goes to standard error.
    pub fn remark(&self, text: impl ToString) {
        self.clear();
        let text = inert(&text.to_string());
        if self.json { eprintln!("{text}") } else { print(text) }
    }

    pub fn failure(&self, error: &anyhow::Error) {
        self.clear();
        let code = error.downcast_ref::<Refusal>().map(|refusal| refusal.code.as_str());
        if self.json {
            print(json!({"error": code.unwrap_or("failed"), "message": format!("{error:#}")}));
        }
        eprintln!(
            "error{}: {}",
            code.map(|code| format!(" [{code}]")).unwrap_or_default(),
            inert(&format!("{error:#}"))
        );
    }
}
