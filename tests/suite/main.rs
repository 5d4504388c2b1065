//! The tests, as one program, so that they link once.

mod allocation;
mod authoring;
mod column_types;
mod compile_errors;
mod conformance;
mod constants;
mod errors;
mod exact;
mod examples;
mod fold;
mod frames;
mod frozen;
mod functions;
mod law_options;
mod laws;
mod memory;
mod mutants;
mod panics;
mod reading;
mod round_trip;
mod running;
mod state;
mod state_files;
mod support;
mod surroundings;
mod writing;
