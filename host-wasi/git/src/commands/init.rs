use crate::prelude::*;
use crate::repository::with_slash;
use crate::store::lock::{create_folders_of, write_file};
use crate::store::refs::{BRANCHES, is_valid_name};

options! {
    pub mod opt;
    INITIAL_BRANCH = "-b, --initial-branch=NAME": "the first branch's name",
    QUIET = "-q, --quiet": "say nothing",
}

const SETTINGS: &str = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n";

pub async fn run(repo: &Repository, args: &Arguments, out: &mut Writer) -> Outcome {
    let (os, operands) = (&*repo.os, args.all_operands());
    let top = match &operands[..] {
        [] => b"./".into(),
        [folder] => with_slash(folder.clone()),
        _ => usage!("too many arguments"),
    };
    let branch = args
        .value(opt::INITIAL_BRANCH)
        .or(repo.config.text("init.defaultbranch"));
    let branch = format!("{BRANCHES}{}", show(branch.unwrap_or(b"master")));
    if !is_valid_name(&branch) {
        fatal!(
            "invalid initial branch name: '{}'",
            &branch[BRANCHES.len()..]
        );
    }
    create_folders_of(os, &top)?;
    let own = joined!(with_slash(os.real_path(&top)?), ".git/");
    if os
        .stat(&own[..own.len() - 1])
        .is_ok_and(|found| !found.is_dir())
    {
        unsupported!("`git init` in a linked work tree or a submodule");
    }
    let existed = os.stat(&joined!(own, "HEAD")).is_ok();
    for folder in [
        "objects/info/",
        "objects/pack/",
        "refs/heads/",
        "refs/tags/",
        "hooks/",
        "info/",
    ] {
        create_folders_of(os, &joined!(own, folder))?;
    }
    // `HEAD` comes last, as it makes the folder a repository.
    for (name, text) in [
        ("config", SETTINGS),
        ("info/exclude", ""),
        ("HEAD", &format!("ref: {branch}\n")),
    ] {
        if os.lstat(&joined!(own, name)).is_err() {
            write_file(
                os,
                &joined!(own, name),
                OpenOptions::CREATE_NEW,
                text.as_bytes(),
            )
            .await?;
        }
    }
    if !args.has(opt::QUIET) {
        put!(
            out,
            if existed {
                "Reinitialized existing"
            } else {
                "Initialized empty"
            },
            " Git repository in ",
            own,
            "\n"
        );
    }
    Ok(())
}
