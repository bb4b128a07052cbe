#pragma once

int runtime_version();
