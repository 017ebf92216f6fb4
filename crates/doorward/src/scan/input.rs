//! Finds the inputs that the arguments name, and reads each as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use doorward_scan::{Scan, Scanner, Source};
use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::{DirEntry, WalkDir};

use super::progress::Progress;

const READ_BYTES: u64 = 256 * 1024;
const STANDARD_INPUT: &str = "-";

pub enum Input {
    Stdin,
    File { path: PathBuf, size: u64 },
    Unreadable { path: PathBuf, cause: Unreadable },
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("not UTF-8 text (at byte {0}); if it is text, save it as UTF-8")]
    NotText(usize),
    #[error("a link out of the folder, so not followed; name it as an argument to scan it")]
    LinkOut,
    #[error("not a regular file")]
    Special,
}

/// Folders give their files in order of name. Hidden files are included, since agents read them.
pub fn find(paths: &[PathBuf]) -> Vec<Input> {
    if paths.is_empty() {
        return vec![Input::Stdin];
    }
    let mut inputs = Vec::new();
    for path in paths {
        if path == STANDARD_INPUT {
            // It can be read only once.
            if !inputs.iter().any(|input| matches!(input, Input::Stdin)) {
                inputs.push(Input::Stdin);
            }
        } else if path.is_dir() {
            let walk = WalkDir::new(path).min_depth(1).sort_by_file_name().into_iter();
            let entries = walk.filter_entry(|entry| !is_git_store(entry));
            inputs.extend(entries.filter_map(|entry| within(path, entry)));
        } else {
            inputs.push(Input::file(path.clone()));
        }
    }
    inputs
}

fn is_git_store(entry: &DirEntry) -> bool {
    entry.file_name() == ".git" && entry.path().join("HEAD").is_file()
}

fn within(folder: &Path, entry: Result<DirEntry, walkdir::Error>) -> Option<Input> {
    let (path, cause) = match entry {
        Ok(entry) if entry.file_type().is_dir() => return None,
        Ok(entry) if entry.file_type().is_file() => return Some(Input::file(entry.into_path())),
        Ok(entry) if entry.path_is_symlink() => match leads_inside(entry.path(), folder) {
            // The walk comes to the target under its own name.
            Ok(true) => return None,
            Ok(false) => (entry.into_path(), Unreadable::LinkOut),
            Err(error) => (entry.into_path(), error.into()),
        },
        Ok(entry) => (entry.into_path(), Unreadable::Special),
        Err(error) => {
            let path = error.path().unwrap_or(folder).to_owned();
            (path, error.into_io_error().map_or(Unreadable::Special, Unreadable::Io))
        }
    };
    Some(Input::Unreadable { path, cause })
}

fn leads_inside(link: &Path, folder: &Path) -> io::Result<bool> {
    let target = link.canonicalize()?;
    let inside = target.strip_prefix(folder.canonicalize()?);
    Ok(inside.is_ok_and(|inside| inside.iter().all(|part| part != ".git")))
}

impl Input {
    fn file(path: PathBuf) -> Self {
        // If this fails, so will opening it, which is where the cause is reported.
        let size = path.metadata().map_or(0, |metadata| metadata.len());
        Self::File { path, size }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Stdin => Path::new(STANDARD_INPUT),
            Self::File { path, .. } | Self::Unreadable { path, .. } => path,
        }
    }

    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Stdin => None,
            Self::File { size, .. } => Some(*size),
            Self::Unreadable { .. } => Some(0),
        }
    }

    pub fn scan(
        self,
        scanner: &Scanner,
        source: Source,
        progress: &Progress,
    ) -> Result<Scan, Unreadable> {
        match self {
            Self::Stdin => scan_all(io::stdin(), scanner, source, progress),
            Self::File { path, .. } => scan_all(File::open(path)?, scanner, source, progress),
            Self::Unreadable { cause, .. } => Err(cause),
        }
    }
}

/// UTF-16 with a byte-order mark becomes UTF-8. Anything else is left byte for byte as it is.
pub fn as_utf8(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(bytes)
}

fn scan_all(
    bytes: impl Read,
    scanner: &Scanner,
    source: Source,
    progress: &Progress,
) -> Result<Scan, Unreadable> {
    let mut reader = as_utf8(bytes);
    let mut stream = scanner.stream(source);
    let (mut waiting, mut offset) = (Vec::new(), 0);
    loop {
        let is_last =
            reader.by_ref().take(READ_BYTES).read_to_end(&mut waiting)? < READ_BYTES as usize;
        let text = waiting.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let length = text.len();
        offset += length;
        // Up to three bytes may be a character that the next read completes.
        if waiting.len() - length > if is_last { 0 } else { 3 } {
            return Err(Unreadable::NotText(offset));
        }
        stream.push(text);
        progress.advance(length);
        waiting.drain(..length);
        if is_last {
            return Ok(stream.finish());
        }
    }
}
