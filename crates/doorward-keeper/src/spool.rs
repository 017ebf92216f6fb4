//! Files beside an SQLite database that hold each group of calls until it is committed.
//!
//! Appending a line takes microseconds and survives the process being killed, as a commit does.
//! So an answer need not wait for the database, and the database takes thousands of rows at once.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::StartError;

pub(crate) struct Spool {
    folder: PathBuf,
    lock: File,
}

impl Spool {
    pub fn open(database: &Path) -> Result<Self, StartError> {
        let folder = database.with_added_extension("calls");
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let lock = builder
            .recursive(true)
            .create(&folder)
            .and_then(|()| File::create(folder.join("lock")));
        match lock.map(|lock| (lock.try_lock(), lock)) {
            Ok((Ok(()), lock)) => Ok(Self { folder, lock }),
            Ok((Err(TryLockError::WouldBlock), _)) => Err(StartError::InUse(database.to_owned())),
            Ok((Err(TryLockError::Error(cause)), _)) | Err(cause) => {
                Err(StartError::Spool(folder, cause))
            }
        }
    }

    pub fn create(&self, group: Uuid) -> io::Result<File> {
        File::options().create(true).append(true).open(self.path(group))
    }

    /// Says whether the file is gone.
    pub fn remove(&self, group: Uuid) -> bool {
        fs::remove_file(self.path(group))
            .err()
            .is_none_or(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// The groups that the last run left, oldest first.
    pub fn leftovers(&self) -> Result<Vec<(Uuid, Vec<u8>)>, StartError> {
        let read = || {
            let mut groups = Vec::new();
            for file in fs::read_dir(&self.folder)? {
                if let Ok(group) = Uuid::try_parse_ascii(file?.file_name().as_encoded_bytes()) {
                    groups.push((group, fs::read(self.path(group))?));
                }
            }
            groups.sort();
            Ok(groups)
        };
        read().map_err(|cause| StartError::Spool(self.folder.clone(), cause))
    }

    pub fn release(&self) {
        let _ = self.lock.unlock();
    }

    fn path(&self, group: Uuid) -> PathBuf {
        self.folder.join(group.to_string())
    }
}
