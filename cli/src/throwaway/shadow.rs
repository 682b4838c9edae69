//! Private copies of a server's own folders, made of links, to which we can add files.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder::make_open_folder;

/// Makes `shadow` a real folder with a link to each entry of `original`.
pub fn link_entries(original: &Path, shadow: &Path) -> io::Result<()> {
    make_open_folder(shadow)?;
    for entry in fs::read_dir(original)? {
        let entry = entry?;
        symlink(entry.path(), shadow.join(entry.file_name()))?;
    }
    Ok(())
}

/// A stand-in for the tree at `original`, in which folders are real only where they were opened.
pub struct Shadow {
    original: PathBuf,
    root: PathBuf,
}

impl Shadow {
    /// Covers the smallest tree that holds all of `folders`.
    pub fn around(folders: &[&Path], root: PathBuf) -> io::Result<Shadow> {
        let holds_all = |ancestor: &&Path| folders.iter().all(|folder| folder.starts_with(ancestor));
        let original = folders[0].ancestors().find(holds_all).unwrap_or(Path::new("/")).to_owned();
        link_entries(&original, &root)?;
        Ok(Shadow { original, root })
    }

    /// Returns the stand-in of `folder`, having made it, and those above it, real.
    pub fn open(&self, folder: &Path) -> io::Result<PathBuf> {
        let (mut original, mut shadow) = (self.original.clone(), self.root.clone());
        for name in folder.strip_prefix(&self.original).map_err(io::Error::other)? {
            original.push(name);
            shadow.push(name);
            if shadow.is_symlink() {
                fs::remove_file(&shadow)?;
            }
            if !shadow.exists() {
                link_entries(&original, &shadow)?;
            }
        }
        Ok(shadow)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::libraries::place;

    #[test]
    fn files_placed_in_a_shadow_leave_the_original_alone() {
        let temporary = tempfile::tempdir().unwrap();
        let (bin, extension) = (temporary.path().join("usr/bin"), temporary.path().join("usr/share/extension"));
        for folder in [&bin, &extension] {
            fs::create_dir_all(folder).unwrap();
            fs::write(folder.join("theirs"), "theirs").unwrap();
        }
        let root = temporary.path().join("shadow");

        let opened = Shadow::around(&[&bin, &extension], root.clone()).unwrap().open(&extension).unwrap();
        place(&opened.join("theirs"), b"ours", 0o644).unwrap();

        assert_eq!(fs::read(root.join("share/extension/theirs")).unwrap(), b"ours");
        assert_eq!(fs::read(root.join("bin/theirs")).unwrap(), b"theirs");
        assert_eq!(fs::read(extension.join("theirs")).unwrap(), b"theirs");
    }
}
