//! A JWT with which a client shows that it has its private key (RFC 7523).

use data_encoding::BASE64URL_NOPAD;
use protoagent_generator::internal::read_text;
use ring::error::Unspecified;
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::super::config::PrivateKey;
use super::issuer::now;

const LIFE_SECONDS: i64 = 300;

enum Key {
    P256(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

/// The file is read each time, so that a key can be replaced under a running host.
pub(super) fn sign(from: &PrivateKey, client_id: &str, issuer: &str) -> Result<String, String> {
    let pem = read_text(&from.file).map_err(|fault| fault.message().to_owned())?;
    let key = Key::parse(&pem).ok_or_else(|| {
        format!(
            "{} holds no usable key: it must be PEM with no password, \
             and either RSA of 2048 to 4096 bits or P-256 in PKCS #8",
            from.file.display()
        )
    })?;
    let mut header = json!({"alg": key.algorithm()});
    if let Some(id) = &from.id {
        header["kid"] = id.as_str().into();
    }
    let claims = json!({
        "iss": client_id,
        "sub": client_id,
        "aud": issuer,
        "iat": now(),
        "exp": now() + LIFE_SECONDS,
        "jti": uuid::Uuid::new_v4().to_string(),
    });
    let encoded = |part: Value| BASE64URL_NOPAD.encode(part.to_string().as_bytes());
    let signed = format!("{}.{}", encoded(header), encoded(claims));
    let signature = key.sign(signed.as_bytes());
    let signature = signature.map_err(|_| "its key failed to sign")?;
    Ok(format!("{signed}.{}", BASE64URL_NOPAD.encode(&signature)))
}

impl Key {
    fn parse(pem: &str) -> Option<Self> {
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()?;
        let der = key.secret_der();
        let curve = &ECDSA_P256_SHA256_FIXED_SIGNING;
        if let Ok(pair) = EcdsaKeyPair::from_pkcs8(curve, der, &SystemRandom::new()) {
            return Some(Self::P256(pair));
        }
        let pair = RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der));
        pair.ok().map(Self::Rsa)
    }

    fn algorithm(&self) -> &'static str {
        match self {
            Self::P256(_) => "ES256",
            Self::Rsa(_) => "RS256",
        }
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let random = SystemRandom::new();
        match self {
            Self::P256(pair) => Ok(pair.sign(&random, message)?.as_ref().to_vec()),
            Self::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature)?;
                Ok(signature)
            }
        }
    }
}
