"""The Python half of every module. `install.rs` compiles these files in."""
