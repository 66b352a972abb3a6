// Marks what a shared library exports; everything else is hidden.

#ifndef TOPK_SUPPORT_EXPORT_H
#define TOPK_SUPPORT_EXPORT_H

#define TOPK_EXPORT __attribute__((visibility("default")))

#endif // TOPK_SUPPORT_EXPORT_H
