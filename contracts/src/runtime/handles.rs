//! The access list, the count of each handle's uses, and the requests that hold some of them.

use fhenode_types::state::Fault;
use fhenode_types::{Bytes, Handle, Request, Stage, message_count};

use super::tables::{GRANTS, OPEN, REQUEST_COUNT, REQUESTS, USES};
use super::{Execution, MESSAGE_PRICE};
use crate::{Address, Result, code, require};

impl Execution<'_> {
    /// Refuses unless `account` has a grant on `handle`. `purpose` says what it was about to do.
    pub(crate) fn check_grant(
        &self,
        handle: Handle,
        account: Address,
        purpose: &str,
    ) -> Result<()> {
        let granted = self.passing.contains(&(handle, account))
            || GRANTS.contains(&self.state, &(handle, account))?;
        require(
            granted,
            code::NOT_ALLOWED,
            format_args!("{account} has no grant to {purpose} handle {handle}"),
        )
    }

    /// Grants `handle` to `account` for as long as it is live.
    pub(crate) fn grant(&mut self, handle: Handle, account: Address) {
        GRANTS.set(&mut self.state, &(handle, account), &());
        self.touched.insert(handle);
    }

    pub(crate) fn count_use(
        &mut self,
        handle: Handle,
        change: i64,
    ) -> std::result::Result<(), Fault> {
        let uses = USES.get(&self.state, &handle)?.unwrap_or(0).saturating_add_signed(change);
        USES.set(&mut self.state, &handle, &uses);
        self.touched.insert(handle);
        Ok(())
    }

    /// Forgets the touched handles that nothing names, and returns the live ones and those.
    pub(super) fn sweep(&mut self) -> Result<(Vec<Handle>, Vec<Handle>)> {
        let (mut live, mut dead) = (Vec::new(), Vec::new());
        for handle in std::mem::take(&mut self.touched) {
            if USES.get(&self.state, &handle)?.unwrap_or(0) > 0 {
                live.push(handle);
                continue;
            }
            USES.remove(&mut self.state, &handle);
            for grant in GRANTS.entries(&self.state, &handle)?.keys() {
                GRANTS.remove(&mut self.state, grant);
            }
            dead.push(handle);
        }
        Ok((live, dead))
    }

    /// Opens a request for handles that `requester` has grants on.
    pub fn open_request(
        &mut self,
        requester: Address,
        handles: &[Handle],
        reader_key: Option<Bytes>,
        callback: bool,
    ) -> Result<u64> {
        let messages = message_count(handles);
        require(messages > 0, code::MALFORMED, "a request needs a handle")?;
        require(
            messages <= self.scene.max_messages,
            code::TOO_LARGE,
            format_args!("a request reveals at most {} bits", 4 * self.scene.max_messages),
        )?;
        for &handle in handles {
            self.check_grant(handle, requester, "reveal")?;
            self.count_use(handle, 1)?;
        }
        self.charge(messages as u64 * MESSAGE_PRICE)?;
        let id = REQUEST_COUNT.get(&self.state, &())?.unwrap_or(0);
        REQUEST_COUNT.set(&mut self.state, &(), &(id + 1));
        OPEN.set(&mut self.state, &id, &());
        self.save_request(Request {
            id,
            requester,
            handles: handles.to_vec(),
            sender: self.scene.sender,
            reader_key,
            callback,
            ..Request::default()
        });
        self.requests.push(id);
        Ok(id)
    }

    /// Stores a changed request.
    pub fn save_request(&mut self, request: Request) {
        REQUESTS.set(
            &mut self.state,
            &request.id.clone(),
            &Request { updated: self.scene.height, ..request },
        );
    }

    /// Ends a request's need for shares, and so its hold on its handles.
    ///
    /// A public request must have its values by now. Its callback, if any, is yet to run.
    pub fn settle_request(&mut self, mut request: Request) -> std::result::Result<(), Fault> {
        for &handle in &request.handles {
            self.count_use(handle, -1)?;
        }
        request.stage = match (&request.reader_key, request.callback) {
            (Some(_), _) => Stage::Closed,
            (None, true) => Stage::CallingBack,
            (None, false) => Stage::Revealed,
        };
        if request.stage != Stage::CallingBack {
            OPEN.remove(&mut self.state, &request.id);
        }
        self.save_request(request);
        Ok(())
    }

    /// Marks a request's callback as over, so that it never runs again.
    pub fn end_callback(&mut self, request: Request) {
        OPEN.remove(&mut self.state, &request.id);
        self.save_request(Request { stage: Stage::Revealed, ..request });
    }
}
