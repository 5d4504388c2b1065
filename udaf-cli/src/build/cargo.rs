//! Runs Cargo, and reads what it built.

use std::collections::HashMap;
use std::env::consts::DLL_EXTENSION;
use std::path::PathBuf;

use serde::Deserialize;

use crate::{Result, tools};

/// Arrow's casts and pgrx need these to compile, and nothing that is often run calls them.
const SELDOM_RUN: [&str; 4] = ["arrow-ord", "petgraph", "pgrx-sql-entity-graph", "syn"];

pub(super) struct Cargo {
    pub(super) debug: bool,
    pub(super) arguments: Vec<String>,
    pub(super) environment: Vec<(&'static str, PathBuf)>,
}

pub(super) struct Library {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) path: PathBuf,
    /// The folder of each crate that went into it.
    pub(super) sources: HashMap<String, PathBuf>,
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    manifest_path: PathBuf,
    target: Target,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    crate_types: Vec<String>,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
pub(super) struct Package {
    manifest_path: PathBuf,
    pub(super) description: Option<String>,
    pub(super) features: HashMap<String, Vec<String>>,
}

impl Cargo {
    /// The package in this folder, and its target folder.
    pub(super) fn package() -> Result<(Package, PathBuf)> {
        let ask = |arguments: &[&str]| {
            tools::output(tools::cargo().args(arguments), "read the crate in this folder")
        };
        let manifest = PathBuf::from(ask(&["locate-project", "--message-format=plain"])?);
        let metadata: Metadata =
            serde_json::from_str(&ask(&["metadata", "--no-deps", "--format-version=1"])?)?;
        let package = metadata.packages.into_iter().find(|own| own.manifest_path == manifest);
        Ok((
            package.ok_or("this folder is a workspace; go into the crate")?,
            metadata.target_directory,
        ))
    }

    /// The first feature is the engine's. The user's own arguments take the place of the crate's features.
    pub(super) fn build(&self, features: &[&str]) -> Result<Library> {
        let mut command = tools::cargo();
        command
            .args(["build", "--message-format=json-render-diagnostics"])
            .envs(self.environment.clone());
        command.args((!self.debug).then_some("--release")).args(&self.arguments);
        // An author's `+=` must not wrap. Dependencies are left as their authors run them.
        command.args(["--config", "profile.release.overflow-checks=true"]);
        command.args(["--config", r#"profile.release.package."*".overflow-checks=false"#]);
        for package in SELDOM_RUN {
            command.args(["--config", &format!("profile.release.package.{package}.opt-level=0")]);
        }
        let is_chosen = !self.arguments.is_empty();
        if !is_chosen && !Self::package()?.0.features.contains_key(features[0]) {
            let engine = features[0];
            return Err(format!(
                "this crate has no feature `{engine}`; one from `udaf new` shows how to add it"
            )
            .into());
        }
        for feature in features.iter().filter(|own| !is_chosen || own.contains('/')) {
            command.args(["--features", feature]);
        }
        // Cargo has shown its complaints. What it prints is for programs.
        let messages = tools::output(&mut command, "build the crate")
            .map_err(|_| "`cargo` failed to build the crate")?;
        let artifacts =
            messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
        let (mut sources, mut library) = (HashMap::new(), None);
        for Artifact { package_id, manifest_path, target, filenames } in artifacts {
            let file = filenames
                .into_iter()
                .find(|file| file.extension().is_some_and(|own| own == DLL_EXTENSION));
            if target.crate_types.iter().any(|own| own == "cdylib") {
                let version = package_id.rsplit(['@', '#']).next().unwrap_or_default().to_owned();
                library = file.map(|path| (target.name.clone(), version, path));
            }
            sources.insert(target.name, manifest_path.with_file_name(""));
        }
        let (name, version, path) =
            library.ok_or(r#"no library was built with crate-type = ["cdylib"]"#)?;
        Ok(Library { name, version, path, sources })
    }
}
