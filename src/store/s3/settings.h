#pragma once

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/s3/S3ClientConfiguration.h>

#include <memory>
#include <string>

namespace penstock {

// What the environment and ~/.aws say of how to reach S3.
struct S3Settings {
  Aws::S3::S3ClientConfiguration client;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials;
  std::string login;  // As Bucket::Traits has it.
};

// Starts the SDK and looks for credentials, once in a process.
const S3Settings& FindS3Settings();

}  // namespace penstock
