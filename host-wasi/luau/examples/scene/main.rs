//! A small game: a scene mounted at `/zero`, and `game.luau`, which changes it through the shell over several frames.
//!
//! `cargo run -p tellin-luau --example scene`

mod tree;

use std::error::Error;
use std::time::Duration;
use tellin_luau::mlua::Lua;
use tellin_luau::{FrameLoop, Scripting};
use tellin_machine::vfs::{Adapter, MountMode};
use tellin_machine::{Command, Shell};
use tree::Scene;

/// `zm add NAME TEAM HEALTH` and `zm remove NAME`.
async fn zm(scene: Scene, command: Command) -> std::io::Result<i32> {
    let args: Vec<_> = command
        .args
        .iter()
        .filter_map(|arg| str::from_utf8(arg).ok())
        .collect();
    match args[..] {
        ["add", name, team, health] => {
            scene.add(name, team, health.parse().map_err(std::io::Error::other)?)
        }
        ["remove", name] => {
            _ = scene
                .objects()
                .remove(name)
                .ok_or(std::io::ErrorKind::NotFound)?
        }
        _ => {
            return command
                .write_error("usage: zm add NAME TEAM HEALTH | zm remove NAME\n")
                .await
                .map(|()| 2);
        }
    }
    Ok(0)
}

fn play(scene: &Scene) -> Result<(), Box<dyn Error>> {
    let lua = Lua::new();
    let shell = Shell::builder()
        .mount("/zero", Adapter::new(scene.clone()), MountMode::ReadWrite)
        .build()?;
    let frames = FrameLoop::install(&lua)?;
    let scripting = Scripting::install(&lua, shell, frames.clone())?;
    let own = scene.clone();
    scripting.register(
        "zm",
        "Add an object to the scene, or remove one.",
        move |command| zm(own.clone(), command),
    )?;

    lua.globals().set("frame", 0)?;
    frames.spawn(
        lua.load(include_str!("game.luau"))
            .set_name("=game.luau")
            .into_function()?,
        (),
    )?;
    for frame in (1..).take_while(|_| !frames.is_idle()) {
        lua.globals().set("frame", frame)?;
        scripting.step(Duration::from_millis(4))?;
        frames.step()?;
        std::thread::sleep(Duration::from_millis(16));
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let scene = Scene::default();
    scene.add("player", "heroes", 100);
    play(&scene)?;
    println!("The engine now holds {:?}", scene.objects());
    Ok(())
}

#[test]
fn the_script_changes_the_live_scene() {
    let scene = Scene::default();
    scene.add("player", "heroes", 100);
    play(&scene).unwrap();
    let objects = scene.objects();
    let found: Vec<_> = objects
        .iter()
        .map(|(name, object)| format!("{name} {} {}", object["team"], object["health"]))
        .collect();
    assert_eq!(found, ["player heroes 5", "troll heroes 40"]);
}
