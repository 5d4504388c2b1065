//! What the query's plan says of an aggregate's call, and its arguments do not.

use pgrx::is_a;
use pgrx::pg_sys::{self, NodeTag, NullableDatum};

use super::Invocation;

impl Invocation {
    /// The state of the plan's node, if that is of this kind.
    ///
    /// # Safety
    /// `T` is the type of a node with this tag, and the plan lasts for `'a`.
    unsafe fn node<'a, T>(self, kind: NodeTag) -> Option<&'a T> {
        // SAFETY: the context is null or a node, and the caller names its type.
        unsafe { is_a((*self.0).context, kind).then(|| &*(*self.0).context.cast()) }
    }

    /// Whether an aggregate has an ORDER BY, of its own or in its window.
    pub(super) fn has_order(self) -> bool {
        // SAFETY: the context is that of an aggregate, or else of a window.
        unsafe {
            match pg_sys::AggGetAggref(self.0).as_ref() {
                Some(call) => !call.aggorder.is_null() || !call.aggdistinct.is_null(),
                None => self
                    .node::<pg_sys::PlanState>(NodeTag::T_WindowAggState)
                    .is_some_and(|own| (*own.plan.cast::<pg_sys::WindowAgg>()).ordNumCols > 0),
            }
        }
    }

    /// The memory whose size makes a hash aggregation spill, if this is one.
    pub(super) fn hash_memory(self) -> Option<pg_sys::MemoryContext> {
        // SAFETY: the node has this type, and its context is null or alive.
        unsafe {
            Some(
                self.node::<pg_sys::AggState>(NodeTag::T_AggState)?
                    .hashcontext
                    .as_ref()?
                    .ecxt_per_tuple_memory,
            )
        }
    }

    /// The modifier of each argument's type, such as a column's scale. A window shows none.
    pub(super) fn modifiers(self) -> Vec<i32> {
        // SAFETY: the arguments are expressions.
        unsafe {
            self.aggregate_arguments()
                .into_iter()
                .flatten()
                .map(|own| pg_sys::exprTypmod(own.cast()))
                .collect()
        }
    }

    /// # Safety
    /// The server is running the plan that has made this call.
    unsafe fn aggregate_arguments(self) -> Option<Vec<*mut pg_sys::Expr>> {
        // SAFETY: each node is read as the type that its tag or its place in the plan gives it.
        unsafe {
            let mut call = pg_sys::AggGetAggref(self.0).as_ref()?;
            let entries = |call: &pg_sys::Aggref| {
                items::<pg_sys::TargetEntry>(call.args)
                    .filter(|own| !(**own).resjunk)
                    .map(|own| (*own).expr)
                    .collect::<Vec<_>>()
            };
            // A final stage's one argument is a column that leads down to the partial call.
            if call.aggsplit == pg_sys::AggSplit::AGGSPLIT_FINAL_DESERIAL {
                let mut state = self.node::<pg_sys::PlanState>(NodeTag::T_AggState)?;
                let mut source = *entries(call).first()?;
                while is_a(source.cast(), NodeTag::T_Var) {
                    state = input_of(state)?;
                    let column = (*source.cast::<pg_sys::Var>()).varattno;
                    source =
                        pg_sys::get_tle_by_resno((*state.plan).targetlist, column).as_ref()?.expr;
                }
                call = is_a(source.cast(), NodeTag::T_Aggref).then(|| &*source.cast())?;
            }
            Some(entries(call))
        }
    }

    /// The operands of the call that is being finished, as nulls but for those from `first` on.
    ///
    /// A window does not say which of its calls that is, so each of this name and these types gives a row.
    pub(super) fn constant_rows(self, name: &str, first: usize) -> Vec<Vec<NullableDatum>> {
        // SAFETY: each node is read as its own type, and an expression with no column needs no row.
        unsafe {
            let window = self.node::<pg_sys::WindowAggState>(NodeTag::T_WindowAggState);
            let of_window = window.map_or(Vec::new(), |window| {
                let calls = items::<pg_sys::WindowFuncExprState>(window.funcs);
                let is_named = |own: &&pg_sys::WindowFunc| {
                    super::text::from_c(pg_sys::get_func_name(own.winfnoid))
                        .is_ok_and(|own| own == name)
                };
                let calls = calls.map(|own| &*(*own).wfunc).filter(is_named);
                calls.map(|own| items(own.args).collect()).collect()
            });
            let is_alike = |arguments: &Vec<*mut pg_sys::Expr>| {
                let own = (1..self.arguments().len())
                    .map(|at| pg_sys::get_fn_expr_argtype((*self.0).flinfo, at as i32));
                let is_same = |(own, given): (pg_sys::Oid, &*mut pg_sys::Expr)| {
                    pg_sys::getBaseType(own) == pg_sys::getBaseType(pg_sys::exprType(given.cast()))
                };
                own.len() == arguments.len() && own.zip(arguments).all(is_same)
            };
            let operand = |(at, own): (usize, *mut pg_sys::Expr)| {
                let mut datum = NullableDatum { value: 0.into(), isnull: true };
                if at >= first {
                    let is_constant = !pg_sys::contain_var_clause(own.cast())
                        && !pg_sys::contain_subplans(own.cast());
                    let state =
                        is_constant.then(|| pg_sys::ExecInitExpr(own, std::ptr::null_mut()))?;
                    let context = (*(*self.0).context.cast::<pg_sys::PlanState>()).ps_ExprContext;
                    let (evaluate, is_null) = ((*state).evalfunc?, &raw mut datum.isnull);
                    datum.value =
                        pg_sys::ffi::pg_guard_ffi_boundary(|| evaluate(state, context, is_null));
                }
                Some(datum)
            };
            let calls = self.aggregate_arguments().into_iter().chain(of_window).filter(is_alike);
            calls.filter_map(|own| own.into_iter().enumerate().map(operand).collect()).collect()
        }
    }
}

/// The nodes of a list, which is null if it is empty.
///
/// # Safety
/// The list is null or holds pointers to `T`, and outlives the iterator.
unsafe fn items<T>(list: *mut pg_sys::List) -> impl Iterator<Item = *mut T> {
    // SAFETY: the list has this many cells, and each is a pointer.
    unsafe {
        let length = list.as_ref().map_or(0, |own| own.length as usize);
        (0..length).map(move |at| (*(*list).elements.add(at)).ptr_value.cast())
    }
}

/// The node that a node reads, or the first of them.
///
/// # Safety
/// The node is part of a plan that is running.
unsafe fn input_of(state: &pg_sys::PlanState) -> Option<&pg_sys::PlanState> {
    let node = std::ptr::from_ref(state);
    // SAFETY: each node is read as the type that its tag gives it.
    unsafe {
        let (inputs, count) = match state.type_ {
            NodeTag::T_AppendState => {
                let own = &*node.cast::<pg_sys::AppendState>();
                (own.appendplans, own.as_nplans)
            }
            NodeTag::T_MergeAppendState => {
                let own = &*node.cast::<pg_sys::MergeAppendState>();
                (own.mergeplans, own.ms_nplans)
            }
            _ => return state.lefttree.as_ref(),
        };
        (count > 0).then(|| &**inputs)
    }
}
