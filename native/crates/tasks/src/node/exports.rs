use super::opened;
use super::port::{self, Port};
use super::values::Value;
use crate::jobs::addon::{AddonCall, Interface};
use crate::jobs::helper::{self, HelperCall, Launch};
use crate::jobs::{file::FileCall, lookup::Lookup};
use crate::monitor::{self, from_ms};
use crate::pool::{self, Job, Outcome, Pool, Task};
use crate::resources::{self, Policy};
use crate::{evict, mounts, rescue, routing, sqlite, sync_guard};
use napi_sys::*;
use std::ffi::{CStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;

/// STANCHION_TASK_TAG in include/stanchion/task.h.
const ADDON_TAG: napi_type_tag = napi_type_tag { lower: 0x7374_616e_6368_696f, upper: 0x6e2e_7461_736b_2e31 };

fn texts<Text: From<OsString>>(list: Value) -> Vec<Text> {
    list.items().map(|item| OsString::from_vec(item.bytes()).into()).collect()
}

fn number(beside: Value, number: impl Into<f64>) -> Option<Value> {
    Some(Value::from_number(beside.env, number.into()))
}

fn connect([callback, hazards, may_wait, remote, ban_ms, ban_after_ms, threads]: [Value; 7]) -> Option<Value> {
    // The first thread to connect sets these for the whole process.
    resources::POLICY.get_or_init(|| {
        pool::MAX_THREADS.store(threads.number() as usize, SeqCst);
        let (ban_for, ban_after) = (from_ms(ban_ms.number()), from_ms(ban_after_ms.number()));
        Policy { may_wait: texts(may_wait), ban_for, ban_after, bans_changed: port::publish_hazards }
    });
    mounts::LISTED.get_or_init(|| texts(remote));
    let pass = || pool::tick().min(sync_guard::tick()).min(evict::tick()).min(resources::expire_bans());
    monitor::start(pass, port::publish_hazards).ok()?;
    Port::connect(callback, hazards)?;
    let has_proc = std::fs::read_dir("/proc/self/task").is_ok();
    number(
        callback,
        u8::from(rescue::available()) + 2 * u8::from(has_proc) + 4 * u8::from(rescue::Thread::current().is_main()),
    )
}

/// With an id of 0 it waits, and returns the outcome.
fn start(pool: &'static Pool, job: impl Job + 'static, ticket: [Value; 3]) -> Option<Value> {
    start_with(pool, job, ticket, |outcome, deliver| deliver(outcome))
}

/// Each outcome passes through `hand_over` on its way to the caller.
fn start_with(
    pool: &'static Pool,
    job: impl Job + 'static,
    [id, budget, enforced]: [Value; 3],
    hand_over: impl Fn(Outcome, &dyn Fn(Outcome) -> Option<Outcome>) -> Option<Outcome> + Send + Sync + 'static,
) -> Option<Value> {
    let (env, id, budget, enforced) = (id.env, id.number(), from_ms(budget.number()), enforced.flag());
    if id != 0.0 {
        let port = Port::of(env)?;
        let deliver = move |outcome| hand_over(outcome, &|outcome| port.send(id, outcome));
        pool.submit(Task::new(Box::new(job), budget, enforced, deliver), false);
        return None;
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    let deliver = move |outcome| hand_over(outcome, &|outcome| sender.send(outcome).err().map(|it| it.0));
    pool.submit(Task::new(Box::new(job), budget, true, deliver), true);
    Some(port::describe(env, &receiver.recv().unwrap_or(Outcome::AtCapacity)))
}

fn file([id, budget, enforced, operation, target, destination, x, y, position, data]: [Value; 10]) -> Option<Value> {
    let call = FileCall {
        operation: String::from_utf8(operation.bytes()).ok()?,
        fd: target.as_number().map(|fd| fd as i32),
        path: target.c_string(),
        destination: destination.c_string(),
        numbers: [x.number(), y.number()],
        position: position.integer(),
        data: data.bytes(),
        ..Default::default()
    };
    let (ticket, caller) = ([id, budget, enforced], std::thread::current().id());
    match (call.operation.as_str(), call.fd) {
        ("open", _) => {
            return start_with(&pool::FILES, call, ticket, move |outcome, to| opened::hand_over(caller, outcome, to));
        }
        ("close", Some(fd)) => opened::forget(fd),
        _ => {}
    }
    start(&pool::FILES, call, ticket)
}

fn lookup([id, budget, enforced, host, family, flags]: [Value; 6]) -> Option<Value> {
    let family = match family.integer() {
        4 => libc::AF_INET,
        6 => libc::AF_INET6,
        _ => libc::AF_UNSPEC,
    };
    let job = Lookup::Addresses { host: host.c_string(), family, flags: flags.integer() as i32 };
    start(&pool::LOOKUPS, job, [id, budget, enforced])
}

fn lookup_service([id, budget, enforced, address, port]: [Value; 5]) -> Option<Value> {
    start(
        &pool::LOOKUPS,
        Lookup::Service { address: address.c_string(), port: port.c_string() },
        [id, budget, enforced],
    )
}

fn call_helper([id, budget, enforced, request]: [Value; 4]) -> Option<Value> {
    start(&pool::HELPERS, HelperCall { request: request.bytes(), ..Default::default() }, [id, budget, enforced])
}

fn describe_helper([command, names, values]: [Value; 3]) -> Option<Value> {
    let environment = texts(names).into_iter().zip(texts(values)).collect();
    helper::LAUNCH.get_or_init(|| Launch { command: texts(command), environment });
    None
}

/// Returns 1 once it has taken the task.
fn addon([id, budget, enforced, handle]: [Value; 4]) -> Option<Value> {
    let pointer = handle.tagged_pointer(&ADDON_TAG)?;
    // SAFETY: only the header tags a pointer so. It passes the handle once, during a call that the task outlives.
    let interface = unsafe { pointer.cast::<Interface>().read() };
    start(&pool::ADDONS, AddonCall::new(interface), [id, budget, enforced]);
    number(id, 1)
}

fn stuck_threads([any]: [Value; 1]) -> Option<Value> {
    Some(Value::from_list(any.env, &pool::POOLS.map(|pool| Value::from_number(any.env, pool.stuck() as f64))))
}

/// For functions that return nothing.
fn done((): ()) -> Option<Value> {
    None
}

/// # Safety
/// Only the module's initialiser may call it, with the object that Node gave it.
unsafe fn define<const COUNT: usize, Body>(exports: Value, name: &CStr, body: Body)
where
    Body: Fn([Value; COUNT]) -> Option<Value> + Copy,
{
    unsafe extern "C" fn call<const COUNT: usize, Body>(env: napi_env, info: napi_callback_info) -> napi_value
    where
        Body: Fn([Value; COUNT]) -> Option<Value> + Copy,
    {
        let (mut count, mut raw, mut body) = (COUNT, [null_mut(); COUNT], null_mut());
        // SAFETY: Node fills missing arguments with undefined, and `body` is the pointer given below.
        unsafe {
            napi_get_cb_info(env, info, &mut count, raw.as_mut_ptr(), null_mut(), &mut body);
            (*body.cast::<Body>())(raw.map(|raw| Value { env, raw })).map_or(null_mut(), |result| result.raw)
        }
    }
    let (env, body) = (exports.env, Box::into_raw(Box::new(body)).cast());
    // SAFETY: the caller is the module's initialiser. The bodies capture nothing, so the box allocates nothing.
    unsafe {
        let function =
            Value::make(env, |out| napi_create_function(env, name.as_ptr(), -1, Some(call::<COUNT, Body>), body, out));
        napi_set_named_property(env, exports.raw, name.as_ptr(), function.raw);
    }
}

#[unsafe(no_mangle)]
#[allow(clippy::unit_arg, reason = "`done` keeps each export to a line")]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, raw: napi_value) -> napi_value {
    let it = Value { env, raw };
    // SAFETY: Node calls this on the environment's own thread.
    unsafe {
        define(it, c"connect", connect);
        define(it, c"file", file);
        define(it, c"lookup", lookup);
        define(it, c"lookupService", lookup_service);
        define(it, c"callHelper", call_helper);
        define(it, c"describeHelper", describe_helper);
        define(it, c"addon", addon);
        define(it, c"stuckThreads", stuck_threads);
        define(it, c"hasIdleHelper", |[any]| number(any, helper::any_idle()));
        define(it, c"exitWithParent", |[]| done(helper::exit_with_parent()));
        define(it, c"keepAlive", |[wanted]| done(Port::of(wanted.env)?.keep_alive(wanted.env, wanted.flag())));
        define(it, c"enter", |[ms]| done(Port::of(ms.env)?.guard.enter(from_ms(ms.number()))));
        define(it, c"leave", |[any]| Port::of(any.env)?.guard.leave().then(|| number(any, 1))?);
        define(it, c"enterSpawn", |[ms]| done(Port::of(ms.env)?.guard.enter_spawn(from_ms(ms.number()))));
        define(it, c"leaveSpawn", |[any]| Port::of(any.env)?.guard.leave_spawn().then(|| number(any, 1))?);
        define(it, c"limitQueries", |[ms]| done(sqlite::limit_queries(from_ms(ms.number()))));
        define(it, c"evict", |[paths, exiting]| {
            done(evict::request(paths.items().map(Value::c_string), exiting.flag()))
        });
        define(it, c"leaveOpen", |[fd]| done(opened::forget(fd.number() as i32)));
        define(it, c"ordinarySize", |[fd]| number(fd, routing::ordinary_size(fd.number() as i32, true)? as f64));
        define(it, c"mayWait", |[fd]| number(fd, routing::may_wait(fd.number() as i32)));
        define(it, c"isRemote", |[path]| number(path, routing::is_remote(&path.c_string())));
        define(it, c"kindOfFd", |[fd, reading]| {
            number(fd, routing::kind_of_fd(fd.number() as i32, reading.flag()) as u8)
        });
        define(it, c"kindOfPath", |[path, cached]| {
            number(path, routing::kind_of_path(&path.c_string(), cached.flag()) as u8)
        });
    }
    raw
}
