#include <node.h>

NODE_MODULE_INIT() { (void)exports, (void)module, (void)context; }
