// A FUSE file system that mirrors its working directory. An operation on a path that contains "stall-OPERATION"
// waits, ignoring interrupts as a dead server does, until the next SIGUSR1. Then it goes ahead.
#define FUSE_USE_VERSION 31
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fuse.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static atomic_int releases;
static int root;

static void release_all(int signal) { releases += signal != 0; }

// Returns the path relative to the mirrored folder.
static const char* gate(const char* path, const char* operation) {
  char marker[32];
  snprintf(marker, sizeof marker, "stall-%s.", operation);
  if (path == NULL) return "";
  if (strstr(path, marker)) {
    for (int seen = releases; seen == releases;) usleep(50000);
  }
  // "lag" makes every transfer take a few milliseconds.
  if (strstr(path, "lag.") && (!strcmp(operation, "read") || !strcmp(operation, "open"))) usleep(4000);
  return path[1] ? path + 1 : ".";
}

static int result(long value) { return value < 0 ? -errno : (int)value; }

typedef struct fuse_file_info* File;

static int on_access(const char* p, int mode) { return result(access(gate(p, "access"), mode)); }
static int on_mkdir(const char* p, mode_t mode) { return result(mkdir(gate(p, "mkdir"), mode)); }
static int on_unlink(const char* p) { return result(unlink(gate(p, "unlink"))); }
static int on_rmdir(const char* p) { return result(rmdir(gate(p, "rmdir"))); }
static int on_symlink(const char* to, const char* p) { return result(symlink(to, gate(p, "symlink"))); }
static int on_link(const char* p, const char* q) { return result(link(gate(p, "link"), q + 1)); }
static int on_rename(const char* p, const char* q, unsigned f) { return result(rename(gate(p, "rename"), q + 1)); }
static int on_chmod(const char* p, mode_t mode, File f) { return result(chmod(gate(p, "setattr"), mode)); }
static int on_chown(const char* p, uid_t u, gid_t g, File f) { return result(lchown(gate(p, "setattr"), u, g)); }
static int on_truncate(const char* p, off_t size, File f) { return result(truncate(gate(p, "setattr"), size)); }
static int on_statfs(const char* p, struct statvfs* s) { return result(statvfs(gate(p, "statfs"), s)); }
static int on_flush(const char* p, File f) { return gate(p, "flush"), 0; }
static int on_fsync(const char* p, int data, File f) { return gate(p, "fsync"), 0; }
static int on_release(const char* p, File f) { return result(close(f->fh)); }

// "fgetattr" stalls only once the file is open, which its sticky bit records.
static int on_getattr(const char* p, struct stat* s, File f) {
  int status = result(p ? lstat(gate(p, "getattr"), s) : fstat(f->fh, s));
  if (status == 0 && (s->st_mode & S_ISVTX)) gate(p, "fgetattr");
  return status;
}

static int on_utimens(const char* p, const struct timespec times[2], File f) {
  return result(utimensat(AT_FDCWD, gate(p, "setattr"), times, AT_SYMLINK_NOFOLLOW));
}

static int on_readlink(const char* p, char* target, size_t size) {
  int length = result(readlink(gate(p, "readlink"), target, size - 1));
  return length < 0 ? length : (target[length] = 0);
}

static int on_create(const char* p, mode_t mode, File f) {
  int fd = result(open(gate(p, "open"), f->flags, mode));
  if (fd >= 0 && strstr(p, "stall-fgetattr.")) fchmod(fd, 0644 | S_ISVTX);
  return fd < 0 ? fd : (f->fh = fd, 0);
}

static int on_open(const char* p, File f) { return on_create(p, 0, f); }

static int on_read(const char* p, char* bytes, size_t size, off_t at, File f) {
  return gate(p, "read"), result(pread(f->fh, bytes, size, at));
}

static int on_write(const char* p, const char* bytes, size_t size, off_t at, File f) {
  return gate(p, "write"), result(pwrite(f->fh, bytes, size, at));
}

static int on_readdir(const char* p, void* out, fuse_fill_dir_t fill, off_t at, File f, enum fuse_readdir_flags g) {
  DIR* folder = opendir(gate(p, "readdir"));
  if (folder == NULL) return -errno;
  for (struct dirent* entry; (entry = readdir(folder));) {
    fill(out, entry->d_name, &(struct stat){.st_ino = entry->d_ino, .st_mode = entry->d_type << 12}, 0, 0);
  }
  return result(closedir(folder));
}

static void* on_init(struct fuse_conn_info* connection, struct fuse_config* config) {
  config->use_ino = config->direct_io = config->hard_remove = 1;
  config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
  if (fchdir(root) == 0) puts("mounted");
  fflush(stdout);
  return NULL;
}

int main(int count, char** arguments) {
  // clang-format off
  static const struct fuse_operations operations = {
    .init = on_init, .getattr = on_getattr, .access = on_access, .mkdir = on_mkdir, .unlink = on_unlink,
    .rmdir = on_rmdir, .symlink = on_symlink, .link = on_link, .rename = on_rename, .chmod = on_chmod,
    .chown = on_chown, .truncate = on_truncate, .statfs = on_statfs, .flush = on_flush, .fsync = on_fsync,
    .release = on_release, .utimens = on_utimens, .readlink = on_readlink, .create = on_create, .open = on_open,
    .read = on_read, .write = on_write, .readdir = on_readdir,
  };
  // clang-format on
  root = open(".", O_RDONLY);
  umask(0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGUSR1, release_all);
  return fuse_main(count, arguments, &operations, NULL);
}
