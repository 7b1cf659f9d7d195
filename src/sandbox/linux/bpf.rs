//! Builds a seccomp program that takes different actions on different calls.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

/// System calls, each with the rules of which any makes it match. With no rules it always does.
pub(super) type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

/// Rules that match these calls, whatever their arguments.
pub(super) fn always(calls: &[c_long]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// Matches when every (argument's index, comparison, value) holds, in the argument's low 32 bits.
pub(super) fn rule(conditions: &[(u8, SeccompCmpOp, i32)]) -> Result<SeccompRule, BackendError> {
    let mut compiled = Vec::new();
    for (index, comparison, value) in conditions {
        let width = SeccompCmpArgLen::Dword;
        let value = u64::from(value.cast_unsigned());
        let condition = SeccompCondition::new(*index, width, comparison.clone(), value)?;
        compiled.push(condition);
    }
    SeccompRule::new(compiled)
}

/// A program of tests, each with an action such as `SECCOMP_RET_ALLOW`. The first match decides.
#[derive(Default)]
pub(super) struct ProgramBuilder(BpfProgram);

impl ProgramBuilder {
    /// Takes `action` on every call whose number is above `last`.
    pub(super) fn on_calls_above(&mut self, last: u32, action: u32) {
        let load_number = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0);
        let skip_unless_above = sock_filter {
            jf: 1,
            ..instruction(libc::BPF_JMP | libc::BPF_JGT | libc::BPF_K, last)
        };
        self.0
            .extend([load_number, skip_unless_above, return_action(action)]);
    }

    /// Takes `action` on every call that `rules` match.
    ///
    /// seccompiler makes a whole program with one action, and can't notify. So its two returns are
    /// patched: a match returns `action`, and any other call jumps to the next test.
    pub(super) fn on_match(&mut self, rules: Rules, action: u32) -> Result<(), BackendError> {
        let architecture = std::env::consts::ARCH.try_into()?;
        let (on_mismatch, on_match) = (SeccompAction::Allow, SeccompAction::Trap);
        let filter = SeccompFilter::new(rules, on_mismatch, on_match, architecture)?;
        let mut program = BpfProgram::try_from(filter)?;
        for (steps_after, step) in program.iter_mut().rev().enumerate() {
            if *step == return_action(libc::SECCOMP_RET_TRAP) {
                *step = return_action(action);
            } else if *step == return_action(libc::SECCOMP_RET_ALLOW) {
                *step = instruction(libc::BPF_JMP | libc::BPF_JA, steps_after as u32);
            }
        }
        self.0.extend(program);
        Ok(())
    }

    /// Ends the program, with `action` for every other call.
    pub(super) fn otherwise(mut self, action: u32) -> BpfProgram {
        self.0.push(return_action(action));
        self.0
    }
}

fn instruction(code: u32, operand: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: operand,
    }
}

fn return_action(action: u32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, action)
}
